"""Reading the config file and the variables that override it."""

import difflib
import os
import tomllib
import typing
from pathlib import Path
from typing import Any

import chardet
from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, EnvSettingsSource

from sinterwatch.config.sections import Config
from sinterwatch.errors import InputError
from sinterwatch.settings import config_folder

PREFIX = "SINTERWATCH_"
OTHER_VARIABLES = {"config", "weights"}  # read by commands, and no part of the config
MAX_BYTES = 1_000_000
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16"]


class _Variables(Config, BaseSettings):  # type: ignore[misc]
    """Only tells pydantic-settings which values are tables or lists."""


class _VariableSource(EnvSettingsSource):
    def decode_complex_value(self, field_name: str, field: FieldInfo, value: Any) -> Any:
        try:
            return super().decode_complex_value(field_name, field, value)
        except ValueError:
            return value  # such as HOST:PORT; anything else is then refused under its key's name


def load_config(path: Path) -> Config:
    return check_values(path, parse_toml(path, read_text(path)))


def check_values(path: Path, in_file: dict[str, Any]) -> Config:
    values = _merge(in_file, _read_variables())
    if values.get("allow_simulated") is not None:
        cameras = values.get("cameras")
        for stream in (*(cameras.values() if isinstance(cameras, dict) else ()), values.get("bof")):
            if isinstance(stream, dict):
                stream.setdefault("allow_simulated", values["allow_simulated"])
    token = config_folder.set(path.absolute().parent)
    try:
        return Config.model_validate(values)
    except ValidationError as error:
        # A misspelt key also leaves its right spelling missing: lead with the cause.
        problems = sorted(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        raise InputError(f"{path}: {'; '.join(map(_describe, problems[:5]))}") from None
    finally:
        config_folder.reset(token)


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(
                f"{path} is over {MAX_BYTES:,} bytes, which is too large for a config file"
            )
        # Notepad's "UTF-8 with BOM" and "Unicode". A guessed code page could alter a password.
        found = chardet.detect(content, include_encodings=ENCODINGS, no_match_encoding="utf-8")
        return content.decode(found["encoding"] or "utf-8")
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot read the config file {path}: {error.strerror}") from None


def parse_toml(path: Path, text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{path} is nested too deeply to be a config file") from None
    except tomllib.TOMLDecodeError as error:
        hint = "; write paths with /, because \\ starts an escape" if "\\" in text else ""
        if str(error).startswith(("Cannot declare", "Cannot overwrite")):
            hint = "; give each section and each key once: replace the old lines"
        raise InputError(f"{path} is not valid TOML: {error}{hint}") from None


def _read_variables() -> dict[str, Any]:
    for variable in os.environ:
        name = variable.upper().removeprefix(PREFIX).lower()
        section = name.split("__")[0]
        known = section in Config.model_fields or name in OTHER_VARIABLES
        if variable.upper().startswith(PREFIX) and not known:
            spelt = [f"{PREFIX}{each.upper()}" for each in _key_names(Config)]
            raise InputError(f"unknown variable {variable}{_suggest(variable.upper(), spelt)}")
    return _VariableSource(_Variables, env_prefix=PREFIX, env_nested_delimiter="__")()


def _merge(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    spelling = {name.lower(): name for name in base}  # variables have no letter case
    for name, value in overrides.items():
        name = spelling.get(name, name)
        both_tables = isinstance(value, dict) and isinstance(base.get(name), dict)
        merged[name] = _merge(base[name], value) if both_tables else value
    return merged


def _describe(problem: ErrorDetails) -> str:
    place = [str(part) for part in problem["loc"] if part != "[key]"]
    variable = f"{PREFIX}{'__'.join(place)}".upper()
    key = variable if variable in map(str.upper, os.environ) else ".".join(place)
    if problem["type"] == "extra_forbidden":
        return f"unknown key {key}{_suggest(place[-1].lower(), _keys_at(place[:-1]))}"
    if problem["type"] == "missing":
        return f"{key} is missing"
    return f"{key}: {problem['msg'].removeprefix('Value error, ')}".removeprefix(": ")


def _suggest(name: str, known: list[str]) -> str:
    close = difflib.get_close_matches(name, known, n=1)
    return f" (did you mean {close[0]}?)" if close else ""


def section_of(annotation: object) -> type[BaseModel] | None:
    """The settings class inside an annotation such as `dict[str, X]` or `X | None`."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(section_of, typing.get_args(annotation))), None)


def _keys_at(place: list[str]) -> list[str]:
    section: type[BaseModel] = Config
    for part in place:
        if field := section.model_fields.get(part):
            section = section_of(field.annotation) or section
    return [field.alias or name for name, field in section.model_fields.items()]


def _key_names(section: type[BaseModel]) -> list[str]:
    names = []
    for name, field in section.model_fields.items():
        inner = section_of(field.annotation)
        names += [f"{name}__{each}" for each in _key_names(inner)] if inner else [name]
    return names
