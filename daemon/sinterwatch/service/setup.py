"""A config with its bundles loaded: all that a reload replaces at once."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from sinterwatch.bof.classifier import HeatClassifier
from sinterwatch.config.sections import CameraSettings, Config, MismatchError
from sinterwatch.errors import InputError
from sinterwatch.messages.envelope import Origin
from sinterwatch.registry.store import ModelRegistry
from sinterwatch.service.identity import instance_name
from sinterwatch.sinter.recogniser import Recogniser
from sinterwatch.sinter.verdicts import VerdictBuilder

log = logging.getLogger(__name__)

READ_AT_START = ("state_dir", "mqtt", "metrics", "web", "journal")


@dataclass(frozen=True)
class Setup:
    config: Config
    instance: str
    cameras: Mapping[str, CameraSettings]  # the config's, with the model's face where it gave none
    judges: Mapping[str, VerdictBuilder]
    classifier: HeatClassifier | None
    problems: Mapping[str, str]  # why a stream is without its model

    def origin_of(self, source: str) -> Origin:
        if source in self.cameras:
            return self.cameras[source].origin
        if source.startswith("bof") and self.classifier:
            return "simulated" if self.classifier.simulated else "live"
        return self.config.origin

    def classes_of(self, camera: str) -> Sequence[str]:
        recogniser = self.judges[camera].recogniser
        return recogniser.classes if recogniser else ()


def load_setup(config: Config) -> Setup:
    """A damaged or missing bundle becomes a problem of its own stream, and spares the others."""
    instance = instance_name(config.state_dir)
    cameras, judges, problems = {}, {}, {}
    loaded: dict[Path, Recogniser] = {}  # cameras with one bundle share its memory
    for name, camera in config.cameras.items():
        recogniser = None
        try:
            if bundle := ModelRegistry(config.state_dir, name).current(camera.model):
                loaded[bundle] = loaded.get(bundle) or Recogniser.load(bundle)
                recogniser = camera.accept(loaded[bundle], bundle)
        except MismatchError as error:
            raise InputError(f"cameras.{name}: {error}") from None
        except InputError as error:
            problems[name] = str(error)
        if recogniser and camera.face.corners is None:
            camera = camera.model_copy(update={"face": recogniser.face})
        cameras[name] = camera
        why_no_model = problems.get(name, "no model is configured")
        judges[name] = VerdictBuilder(
            instance, camera.origin, camera, recogniser, camera.verdict_seconds, name, why_no_model
        )
    try:
        classifier = config.bof.load_model() if config.bof else None
    except MismatchError as error:
        raise InputError(f"bof: {error}") from None
    except InputError as error:
        classifier, problems["bof"] = None, str(error)
    return Setup(config, instance, cameras, judges, classifier, problems)


def reload_setup(running: Setup, config: Config) -> Setup:
    """Raises InputError where the new one would cost a stream the model that it is running."""
    old = running.config
    if config.cameras.keys() != old.cameras.keys() or (config.bof is None) != (old.bof is None):
        raise InputError("adding or removing a camera or the BOF needs a restart")
    for name in READ_AT_START:
        if getattr(config, name) != getattr(old, name):
            log.warning("this change waits for a restart", extra={"section": name})
    setup = load_setup(config.model_copy(update={n: getattr(old, n) for n in READ_AT_START}))
    for source, problem in setup.problems.items():
        if source not in running.problems:
            raise InputError(problem)
    return setup
