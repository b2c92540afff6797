"""The `[mqtt]` section."""

import os
import ssl
from pathlib import Path
from typing import Self

from pydantic import Field, SecretStr, field_validator, model_validator

from sinterwatch.errors import InputError
from sinterwatch.messages.names import escape_name
from sinterwatch.settings import ConfigPath, Settings

PASSWORD_CREDENTIAL = "mqtt-password"


class MqttSettings(Settings):
    host: str = Field(
        default="127.0.0.1", min_length=1, description="The broker's host name or address."
    )
    port: int = Field(
        default=1883, ge=1, le=65535, description="The broker's port. With TLS it is often 8883."
    )
    prefix: str = Field(
        default="sinterwatch", max_length=200, description="The first part of every topic."
    )
    client_id: str | None = Field(
        default=None, description="The first part of every client id. Default: the prefix."
    )
    keepalive_seconds: int = Field(
        default=10,
        ge=1,
        le=3600,
        description="The daemon reconnects if the broker is silent for twice this time.",
    )
    username: str | None = Field(default=None, description="The login name at the broker.")
    password: SecretStr | None = Field(
        default=None, description="The password. Prefer `password_file`."
    )
    password_file: ConfigPath | None = Field(
        default=None,
        description="A file that contains the password. Default: the systemd credential "
        f"`{PASSWORD_CREDENTIAL}`.",
    )
    tls: bool = Field(
        default=False,
        description="Use TLS, and verify the broker. Setting `ca_file` or `cert_file` also "
        "turns it on.",
    )
    ca_file: ConfigPath | None = Field(
        default=None,
        description="The CA that signed the broker's certificate. Default: the system's CAs.",
    )
    cert_file: ConfigPath | None = Field(default=None, description="A client certificate, as PEM.")
    key_file: ConfigPath | None = Field(
        default=None, description="The client certificate's key, without a passphrase."
    )
    commands: bool = Field(default=False, description="Execute commands from the `commands` topic.")
    pictures: bool = Field(
        default=False, description="Publish each key frame on `sinter/CAMERA/picture`, as JPEG."
    )

    @field_validator("prefix")
    @classmethod
    def _plain_topic(cls, prefix: str) -> str:
        prefix = prefix.rstrip("/")
        if prefix.startswith("$") or any(not p or escape_name(p) != p for p in prefix.split("/")):
            raise ValueError('use a plain topic such as "plant/sinter", without +, #, % or $')
        return prefix

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.password or self.password_file) and not self.username:
            raise ValueError("a password needs a username")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        return self

    def verify_files(self) -> None:
        self.read_password()
        self.tls_context()

    def read_password(self) -> str | None:
        if self.password:
            return self.password.get_secret_value()
        path = self.password_file or _credential(PASSWORD_CREDENTIAL)
        try:
            return path.read_text("utf-8-sig").rstrip("\r\n") if path else None
        except (OSError, UnicodeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
            raise InputError(f"cannot read the MQTT password from {path}: {cause}") from None

    def tls_context(self) -> ssl.SSLContext | None:
        if not (self.tls or self.ca_file or self.cert_file):
            return None
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            # Python's default refuses a CA with no key usage, as mosquitto-tls(7) makes one.
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
            if self.cert_file:
                # The empty passphrase stops OpenSSL from asking for one on the terminal.
                context.load_cert_chain(self.cert_file, self.key_file, password="")
        except OSError as error:
            raise InputError(
                f"cannot load mqtt.ca_file, cert_file or key_file ({error.strerror}): "
                "each must be a readable PEM file"
            ) from None
        return context


def _credential(name: str) -> Path | None:
    """systemd copies a credential once, at the start, so its source is read where that can be."""
    source, copies = map(os.environ.get, ("CREDENTIALS_SOURCE", "CREDENTIALS_DIRECTORY"))
    if source and os.access(path := Path(source, name), os.R_OK) and path.stat().st_size:
        return path
    return Path(copies, name) if copies and Path(copies, name).exists() else None
