"""Replacing the running setup: on SIGHUP, and when a bundle is promoted or rolled back."""

from collections.abc import Callable
from pathlib import Path

from sinterwatch.config.load import load_config
from sinterwatch.config.sections import Config
from sinterwatch.errors import InputError
from sinterwatch.registry.store import ModelRegistry
from sinterwatch.service.setup import Setup, reload_setup


class Reloader:
    def __init__(self, config_path: Path, setup: Setup, apply: Callable[[Setup], None]) -> None:
        self.setup = setup
        self._config_path = config_path
        self._apply = apply
        self._registries = {
            name: ModelRegistry(setup.config.state_dir, name) for name in setup.cameras
        }
        self._chosen = self._choices()

    def reload_config(self) -> None:
        self._reload(load_config(self._config_path))

    def reload_bundles(self) -> None:
        self._reload(self.setup.config)

    def promotion_changed(self) -> bool:
        before, self._chosen = self._chosen, self._choices()
        return before != self._chosen

    def _reload(self, config: Config) -> None:
        self.setup = reload_setup(self.setup, config)
        self._chosen = self._choices()
        self._apply(self.setup)

    def _choices(self) -> list[Path | None] | str:
        cameras = self.setup.config.cameras
        try:
            return [
                registry.current(cameras[name].model) for name, registry in self._registries.items()
            ]
        except InputError as error:  # it counts as a change, and the reload then reports it
            return str(error)
