"""`sinterwatch login`: the web interface's logins and its read-only token."""

import secrets
import sys
from pathlib import Path
from typing import Annotated

import typer

from sinterwatch.errors import InputError
from sinterwatch.passwords import hash_password, hash_token

MIN_PASSWORD_LENGTH = 8


def login(
    name: Annotated[
        str | None, typer.Argument(help="The user name, such as shift-a.", metavar="NAME")
    ] = None,
    token: Annotated[
        bool, typer.Option("--token", help="Make the read-only token instead.")
    ] = False,
    config: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Write the entry into this config file. Without this option, it is only printed.",
        ),
    ] = None,
) -> None:
    """Make a login or a token for the web interface.

    The command asks for the password, or reads it from a pipe. It prints lines to paste into the
    config file, unless you give --config.
    """
    if token == bool(name):
        raise InputError("give either a NAME for a login, or --token for the read-only token")
    if name:
        _store(config, ["web", "logins"], name, hash_password(_ask_password()))
    else:
        secret = secrets.token_urlsafe(24)
        _store(config, ["web"], "token", hash_token(secret))
        print(f"The token (it is not shown again): {secret}", file=sys.stderr)


def _store(config: Path | None, section: list[str], key: str, value: str) -> None:
    import tomlkit

    from sinterwatch.config.edit import set_keys

    heading = f"[{'.'.join(section)}]"
    if config:
        set_keys(config, section, {key: value})
        print(f"Wrote {key} under {heading} in {config}. Reload the daemon to use it.")
    else:
        print(f"# If the config file already has {heading}, add only the last line to it.")
        print(heading, tomlkit.dumps({key: value}), sep="\n", end="")


def _ask_password() -> str:
    if sys.stdin.isatty():
        password = typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    else:
        password = sys.stdin.readline().rstrip("\r\n")
    if len(password) < MIN_PASSWORD_LENGTH:
        raise InputError(f"the password is too short: use {MIN_PASSWORD_LENGTH} characters or more")
    return password
