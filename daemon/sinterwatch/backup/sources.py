"""Which files a backup contains."""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from pydantic import BaseModel

from sinterwatch.config.load import parse_toml, read_text
from sinterwatch.config.sections import Config
from sinterwatch.disk.atomic import PARTIAL_SUFFIX
from sinterwatch.journal import database
from sinterwatch.labels.store import LABELS_FILE
from sinterwatch.settings import beside_config

# Patterns in the state folder. Restored sessions would sign in people who have signed out since.
NEVER_COPIED = ("reserve", "sessions.json", ".cache", "lost+found", "*.lock", f"*{PARTIAL_SUFFIX}")
COPIED_SEPARATELY = ("archive", f"{database.FILE_NAME}*")
# In the order of reading. Each may refer to what comes after it, and to frames and bundles.
LOGS = ("models/*/promotions.jsonl", "models/*/versions.jsonl", LABELS_FILE)
CREDENTIALS = "credentials"  # the installer's folder beside the config file


def walk(
    top: Path, skip: Callable[[str], bool], on_error: Callable[[OSError], None]
) -> Iterator[tuple[str, int]]:
    """Each file's relative path and size. Links are followed, as to an archive on another disk."""

    def below(prefix: str, above: tuple[str, ...]) -> Iterator[tuple[str, int]]:
        if (real := os.path.realpath(top / prefix)) in above:
            return
        try:
            with os.scandir(real) as entries:
                for entry in entries:
                    if skip(name := prefix + entry.name):
                        continue
                    if entry.is_dir():
                        yield from below(f"{name}/", (*above, real))
                    elif entry.is_file():
                        with suppress(FileNotFoundError):
                            yield name, entry.stat().st_size
        except FileNotFoundError:
            pass
        except OSError as error:
            on_error(error)

    return below("", ())


def read_logs(state_dir: Path) -> dict[str, bytes]:
    paths = (path for pattern in LOGS for path in sorted(state_dir.glob(pattern)))
    return {str(path.relative_to(state_dir)): path.read_bytes() for path in paths}


def state_files(config: Config, out: Path, on_error: Callable[[OSError], None]) -> list[str]:
    """All but the journal, the archive and the logs. Inputs, such as recordings, are left out."""
    inputs = [camera.source.get_secret_value() for camera in config.cameras.values()]
    inputs += [str(each.settings.table) for each in config.signals if each.settings.table]
    left_out = {os.path.realpath(path) for path in [str(out), *inputs]}

    def skip(name: str) -> bool:
        patterns = (*NEVER_COPIED, *COPIED_SEPARATELY, *LOGS)
        matches = any(fnmatch(name, pattern) for pattern in patterns)
        return matches or os.path.realpath(config.state_dir / name) in left_out

    return [name for name, _ in walk(config.state_dir, skip, on_error)]


def named_paths(config_file: Path, config: Config) -> list[Path]:
    """The files and folders that the config names: bundles, keys, passwords, tables, palettes."""
    folder = config_file.absolute().parent
    paths = [config_file, *_paths_in(config, except_for=("state_dir", "table"))]
    palettes = (Path(camera.palette) for camera in config.cameras.values() if camera.palette)
    paths += [palette for palette in palettes if palette.is_absolute()]  # others are names
    # The loaded config has a calibration table's values, but no longer its path.
    for camera in parse_toml(config_file, read_text(config_file)).get("cameras", {}).values():
        match camera:
            case {"calibration": {"table": str(table)}}:
                paths.append(folder / beside_config(Path(table)))
    if (folder / CREDENTIALS).exists():
        paths.append(folder / CREDENTIALS)
    return list(dict.fromkeys(map(normalised, paths)))


def normalised(path: Path) -> Path:
    """Absolute and without `..`. A link keeps its own name, which the config uses."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _paths_in(value: object, except_for: Collection[str]) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, BaseModel):
        for key, inner in value:
            if key not in except_for:
                yield from _paths_in(inner, except_for)
    elif isinstance(value, dict):
        for inner in value.values():
            yield from _paths_in(inner, except_for)
