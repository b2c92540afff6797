"""`sinterwatch login`: the config's entries for the page's logins and its read-only token."""

import json
import secrets
import sys
from typing import Annotated

import typer

from sinterwatch.errors import InputError
from sinterwatch.web.passwords import hash_password, hash_token

MIN_PASSWORD_LENGTH = 8


def login(
    name: Annotated[
        str | None, typer.Argument(help="Who signs in, such as shift-a.", metavar="NAME")
    ] = None,
    token: Annotated[
        bool, typer.Option("--token", help="Make the read-only token instead.")
    ] = False,
) -> None:
    """Print the config lines for a login to the page.

    The password is asked for, or read from standard input when that is not a terminal.
    """
    if token == bool(name):
        raise InputError("give either a NAME for a login, or --token for the read-only token")
    if token:
        secret = secrets.token_urlsafe(24)
        print(f"The token, which is shown only now: {secret}", file=sys.stderr)
        print(f'[web]\ntoken = "{hash_token(secret)}"')
    else:
        entry = hash_password(_ask_password())
        print(f'[web.logins]\n{json.dumps(name, ensure_ascii=False)} = "{entry}"')


def _ask_password() -> str:
    if sys.stdin.isatty():
        password = typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    else:
        password = sys.stdin.readline().rstrip("\r\n")
    if len(password) < MIN_PASSWORD_LENGTH:
        raise InputError(f"the password is too short: use {MIN_PASSWORD_LENGTH} characters or more")
    return password
