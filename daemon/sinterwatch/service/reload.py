"""Replacing the running setup: on SIGHUP, and when a bundle is promoted or rolled back."""

from dataclasses import replace

from sinterwatch.config.sections import Config
from sinterwatch.errors import InputError
from sinterwatch.service.setup import Setup, load_models, load_setup
from sinterwatch.settings import Settings

# And a part of `web`.
READ_AT_START = ("state_dir", "mqtt", "metrics", "journal", "modbus", "opcua", "opcua_servers")
OF_A_CAMERA = ("signals", "register_base")


def reload_setup(running: Setup, config: Config) -> Setup:
    """Raises InputError where the new one would cost a stream the model that it is running."""
    old = running.config
    if config.streams.keys() != old.streams.keys():
        raise InputError("adding or removing a camera or the BOF needs a restart")
    kept = {name: getattr(old, name) for name in READ_AT_START}
    kept["cameras"] = {
        name: config.cameras[name].model_copy(update={k: getattr(camera, k) for k in OF_A_CAMERA})
        for name, camera in old.cameras.items()
    }
    setup = load_setup(config.model_copy(update=kept | {"web": old.web.reloaded(config.web)}))
    for source, problem in setup.problems.items():
        if source not in running.problems:
            raise InputError(problem)
    return setup


def reload_model(running: Setup, stream: str) -> Setup:
    """Load one stream's chosen bundle. The others keep their models, whatever is on the disk."""
    config = running.config
    cameras = {name: camera for name, camera in config.cameras.items() if name == stream}
    alone = config.model_copy(update={"cameras": cameras, "bof": None if cameras else config.bof})
    new = load_models(alone)
    if stream in new.problems and stream not in running.problems:
        raise InputError(new.problems[stream])
    problems = {name: problem for name, problem in running.problems.items() if name != stream}
    return replace(
        running,
        cameras={**running.cameras, **new.cameras},
        builders={**running.builders, **new.builders},
        classifier=running.classifier if cameras else new.classifier,
        problems={**problems, **new.problems},
        bundles={**running.bundles, **new.bundles},
    )


def changed_keys(running: Settings, wanted: Settings, prefix: str = "") -> list[str]:
    """Their names alone, since a value may be a secret."""
    keys = []
    for name, old in running:
        new = getattr(wanted, name)
        if isinstance(old, Settings) and isinstance(new, Settings):
            keys += changed_keys(old, new, f"{prefix}{name}.")
        elif name == "cameras":
            keys += [
                k for each in old for k in changed_keys(old[each], new[each], f"{name}.{each}.")
            ]
        elif old != new:
            keys.append(prefix + name)
    return keys
