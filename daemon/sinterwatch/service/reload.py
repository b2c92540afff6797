"""Replacing the running setup: on SIGHUP, and when a bundle is promoted or rolled back."""

from sinterwatch.config.sections import Config
from sinterwatch.errors import InputError
from sinterwatch.service.setup import Setup, load_setup
from sinterwatch.settings import Settings

READ_AT_START = ("state_dir", "mqtt", "metrics", "journal")  # and a part of `web`


def reload_setup(running: Setup, config: Config) -> Setup:
    """Raises InputError where the new one would cost a stream the model that it is running."""
    old = running.config
    if config.streams.keys() != old.streams.keys():
        raise InputError("adding or removing a camera or the BOF needs a restart")
    kept = {name: getattr(old, name) for name in READ_AT_START}
    setup = load_setup(config.model_copy(update=kept | {"web": old.web.reloaded(config.web)}))
    for source, problem in setup.problems.items():
        if source not in running.problems:
            raise InputError(problem)
    return setup


def changed_keys(running: Settings, wanted: Settings, prefix: str = "") -> list[str]:
    """Their names alone, since a value may be a secret."""
    keys = []
    for name, old in running:
        new = getattr(wanted, name)
        if isinstance(old, Settings) and isinstance(new, Settings):
            keys += changed_keys(old, new, f"{prefix}{name}.")
        elif old != new:
            keys.append(prefix + name)
    return keys
