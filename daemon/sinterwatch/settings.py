"""What every section of the config file shares."""

import ipaddress
import os
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

config_folder: ContextVar[Path] = ContextVar("config_folder")


class Settings(BaseModel):
    # Input is hidden because a refused value may be a password.
    model_config = ConfigDict(
        extra="forbid", frozen=True, hide_input_in_errors=True, allow_inf_nan=False
    )


def beside_config(path: Path) -> Path:
    """Start a relative path at the folder of the config file that is being read."""
    if any(character < " " for character in str(path)):
        raise ValueError(
            "write paths with /, because \\ inside double quotes starts an escape sequence"
        )
    return config_folder.get(Path()) / Path(str(path).replace("\\", "/")).expanduser()


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sinterwatch"


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _split_address(value: object) -> object:
    if isinstance(value, tuple):
        return value
    host, _, port = str(value).rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise ValueError('write it as "HOST:PORT", such as "127.0.0.1:9814"')
    return Address(host.strip("[]"), int(port))


ConfigPath = Annotated[Path, AfterValidator(beside_config)]
Listen = Annotated[Address, BeforeValidator(_split_address)]
