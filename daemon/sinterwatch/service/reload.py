"""Replacing the running setup: on SIGHUP, and when a bundle is promoted or rolled back."""

import logging

from sinterwatch.config.sections import Config
from sinterwatch.errors import InputError
from sinterwatch.service.setup import Setup, load_setup

log = logging.getLogger(__name__)

READ_AT_START = ("state_dir", "mqtt", "metrics", "web", "journal")


def reload_setup(running: Setup, config: Config) -> Setup:
    """Raises InputError where the new one would cost a stream the model that it is running."""
    old = running.config
    if config.streams.keys() != old.streams.keys():
        raise InputError("adding or removing a camera or the BOF needs a restart")
    for name in READ_AT_START:
        if getattr(config, name) != getattr(old, name):
            log.warning("this change waits for a restart", extra={"section": name})
    setup = load_setup(config.model_copy(update={n: getattr(old, n) for n in READ_AT_START}))
    for source, problem in setup.problems.items():
        if source not in running.problems:
            raise InputError(problem)
    return setup
