"""The `[web]` section of the config."""

import re
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from sinterwatch.errors import InputError
from sinterwatch.passwords import require_password_hash, require_token_hash
from sinterwatch.settings import Address, ConfigPath, Listen, Settings, is_loopback

LoginName = Annotated[str, StringConstraints(min_length=1, max_length=64)]


def _bare_name(host: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._-]+", host):
        raise ValueError('give only a host name, with no port, such as "sinter.plant.example"')
    return host


class WebSettings(Settings):
    listen: Listen = Field(
        default=Address("127.0.0.1", 8814),
        description="The web interface's address. Any address except loopback needs `logins`.",
    )
    logins: dict[LoginName, Annotated[str, AfterValidator(require_password_hash)]] = Field(
        default_factory=dict,
        repr=False,
        description="The users who can sign in: a password hash for each name, from "
        "`sinterwatch login NAME`.",
    )
    token: Annotated[str, AfterValidator(require_token_hash)] | None = Field(
        default=None,
        repr=False,
        description="Hash of the read-only token for Grafana and wall displays, from "
        "`sinterwatch login --token`.",
    )
    hosts: tuple[Annotated[str, AfterValidator(_bare_name)], ...] = Field(
        default=(),
        description="Host names that browsers use for the web interface, with no port. "
        "IP addresses and the machine's own name are always allowed.",
    )
    tls_certificate: ConfigPath | None = Field(
        default=None, description="PEM certificate chain. If set, only HTTPS is served."
    )
    tls_key: ConfigPath | None = Field(
        default=None, description="PEM private key, if it is not in the certificate's file."
    )
    allow_plain_http: bool = Field(
        default=False,
        description="Allow network access without TLS. Passwords are then sent unencrypted.",
    )
    time_zone: ZoneInfo | None = Field(
        default=None,
        description="Time zone of the web interface and of reports, such as `Asia/Shanghai`. "
        "Default: the machine's time zone.",
    )

    def reloaded(self, new: Self) -> Self:
        """The new settings, except those that need a restart."""
        kept = ["listen", "allow_plain_http", "time_zone"]
        if (self.tls_certificate is None) != (new.tls_certificate is None):
            kept += ["tls_certificate", "tls_key"]
        if not new.logins and not is_loopback(self.listen.host):
            raise InputError(
                f"the web interface listens on {self.listen} until the next restart, "
                "so it still needs [web.logins]"
            )
        return new.model_copy(update={name: getattr(self, name) for name in kept})

    @model_validator(mode="after")
    def _refuse_unsafe_exposure(self) -> Self:
        exposed = not is_loopback(self.listen.host)
        if not self.logins and (exposed or self.hosts or self.token):
            cause = f"listening on {self.listen}" if exposed else "setting hosts or token"
            raise ValueError(
                f"{cause} needs [web.logins]: make an entry with `sinterwatch login NAME`"
            )
        if self.tls_key and not self.tls_certificate:
            raise ValueError("tls_key needs tls_certificate")
        if exposed and not (self.tls_certificate or self.allow_plain_http):
            raise ValueError(
                f"passwords would be sent unencrypted to {self.listen}: set tls_certificate "
                "and tls_key, or allow_plain_http = true"
            )
        return self
