"""A config with its bundles loaded: all that a reload replaces at once."""

import hashlib
import logging
import socket
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from sinterwatch.alarms.conditions import BOF
from sinterwatch.bof.classifier import HeatClassifier
from sinterwatch.config.sections import CameraSettings, Config, MismatchError
from sinterwatch.errors import InputError
from sinterwatch.messages.envelope import Origin
from sinterwatch.service.trial import refuse_trial_on_plant
from sinterwatch.sinter.recogniser import Recogniser
from sinterwatch.sinter.verdicts import VerdictBuilder

log = logging.getLogger(__name__)

# By stream, the bundle that should run, or why the registry cannot say.
Bundles = Mapping[str, Path | str | None]


@dataclass(frozen=True)
class Setup:
    config: Config
    instance: str
    cameras: Mapping[str, CameraSettings]  # the config's, with the model's face where it gave none
    builders: Mapping[str, VerdictBuilder]
    classifier: HeatClassifier | None
    problems: Mapping[str, str]  # why a stream is without its model
    bundles: Bundles

    @property
    def is_live(self) -> bool:
        """Whether it takes heats or new frames, which a replay or a simulated camera does not."""
        live = (each.origin == "live" for each in self.cameras.values())
        return self.config.bof is not None or any(live)

    def origin_of(self, source: str) -> Origin:
        if source in self.cameras:
            return self.cameras[source].origin
        if source.startswith("bof") and self.classifier:
            return "simulated" if self.classifier.simulated else "live"
        return self.config.origin


def load_setup(config: Config) -> Setup:
    refuse_trial_on_plant(config)
    return load_models(config)


def load_models(config: Config) -> Setup:
    """A damaged or missing bundle becomes a problem of its own stream, and spares the others."""
    instance, bundles = instance_name(config.state_dir), chosen_bundles(config)
    cameras, builders, problems = {}, {}, {}
    shared = cache(Recogniser.load)  # cameras with one bundle share its memory

    def load[Model](stream: str, load_model: Callable[[Path], Model]) -> Model | None:
        if isinstance(bundle := bundles[stream], str):
            problems[stream] = bundle
            return None
        try:
            return load_model(bundle) if bundle else None
        except MismatchError as error:
            raise InputError(f"{'' if stream == BOF else 'cameras.'}{stream}: {error}") from None
        except InputError as error:
            problems[stream] = str(error)
        except Exception as error:
            log.exception("internal error", extra={"part": "loading", "stream": stream})
            problems[stream] = f"{bundle}: {error!r}"
        return None

    for name, camera in config.cameras.items():
        recogniser = load(name, partial(camera.load_model, load=shared))
        if recogniser and camera.face.corners is None:
            camera = camera.model_copy(update={"face": recogniser.face})
        cameras[name] = camera
        why_no_model = problems.get(name, "no model is configured")
        builders[name] = VerdictBuilder(
            instance,
            camera.origin,
            camera,
            recogniser,
            camera.verdict_seconds,
            name,
            why_no_model,
            camera.normal,
        )
    classifier = load(BOF, config.bof.load_model) if config.bof else None
    return Setup(config, instance, cameras, builders, classifier, problems, bundles)


def chosen_bundles(config: Config) -> Bundles:
    """This changes with each promotion and rollback."""

    def chosen(stream: str) -> Path | str | None:
        try:
            return config.current_bundle(stream)
        except InputError as error:
            return str(error)

    return {stream: chosen(stream) for stream in config.streams}


def instance_name(state_dir: Path) -> str:
    """Made from the machine and the folder, and not stored, so that a copy gets another name."""
    machine = Path("/etc/machine-id")
    place = f"{machine.read_text() if machine.exists() else ''}{state_dir.resolve()}"
    digest = hashlib.sha256(place.encode(errors="surrogateescape")).hexdigest()
    return f"{socket.gethostname()}-{digest[:6]}"
