"""The `[modbus]`, `[opcua]` and `[opcua_servers.NAME]` sections."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, IPvAnyNetwork, model_validator

from sinterwatch.passwords import require_password_hash
from sinterwatch.settings import Address, ConfigPath, Listen, Settings, is_loopback
from sinterwatch.signals.settings import OpcUaUrl

BLOCK = 100  # registers, for the daemon and for each camera and converter

RegisterBase = Annotated[int, Field(ge=BLOCK, le=65_536 - BLOCK)]


class ModbusSettings(Settings):
    listen: Listen = Field(
        default=Address("127.0.0.1", 5020),
        description="Where Modbus TCP is served. Any address but loopback needs `allow`.",
    )
    allow: list[IPvAnyNetwork] = Field(
        default=[], description='Who may connect, such as `["192.0.2.10", "192.0.2.64/28"]`.'
    )
    word_order: Literal["high-first", "low-first"] = Field(
        default="high-first", description="Of the two registers of a 32-bit value."
    )
    converters: dict[str, RegisterBase] = Field(
        default={},
        description="Each converter's first register. Default: a free block from 5000 on, given "
        "at its first heat and then kept.",
    )

    @model_validator(mode="after")
    def _refuse_unsafe_exposure(self) -> Self:
        if not (self.allow or is_loopback(self.listen.host)):
            raise ValueError(
                f"Modbus has no login, so listening on {self.listen} needs `allow`, "
                "the addresses that may connect"
            )
        return self


class OpcUaSettings(Settings):
    listen: Listen = Field(
        default=Address("127.0.0.1", 4840),
        description="Where OPC UA is served. Any address but loopback needs `logins`, and "
        "serves only encrypted sessions.",
    )
    logins: dict[str, Annotated[str, AfterValidator(require_password_hash)]] = Field(
        default={},
        repr=False,
        description="Who may read: a password hash for each name, as `sinterwatch login` prints.",
    )
    certificate: ConfigPath | None = Field(
        default=None,
        description="Ours, as server and as client; PEM or DER. Default: a self-signed one, "
        "made in the state folder.",
    )
    key: ConfigPath | None = Field(default=None, description="Its RSA key, with no passphrase.")

    @model_validator(mode="after")
    def _refuse_unsafe_exposure(self) -> Self:
        if not (self.logins or is_loopback(self.listen.host)):
            raise ValueError(
                f"listening on {self.listen} needs [opcua.logins]: "
                "make an entry with `sinterwatch login NAME`"
            )
        if (self.certificate is None) != (self.key is None):
            raise ValueError("give both certificate and key, or neither")
        return self


class OpcUaServerSettings(Settings):
    url: OpcUaUrl = Field(description="As in the `opcua` key of the signals that it serves.")
    certificate: ConfigPath | None = Field(
        default=None,
        description="The server's own, as PEM or DER. No other is accepted, and the session is "
        "encrypted. Needed beyond loopback.",
    )
    policy: Literal["Basic256Sha256", "Aes128Sha256RsaOaep", "Aes256Sha256RsaPss"] = Field(
        default="Basic256Sha256", description="The security policy."
    )
    username: str | None = Field(default=None, description="Without it, we are anonymous.")
    password_file: ConfigPath | None = Field(default=None, description="Holds the password.")
    allow_unverified: bool = Field(
        default=False, description="With no certificate, connect anyway, and without encryption."
    )

    @model_validator(mode="after")
    def _protect_the_password(self) -> Self:
        if (self.username is None) != (self.password_file is None):
            raise ValueError("give both username and password_file, or neither")
        if self.username and not self.certificate:
            raise ValueError("a password is sent only to a verified server: give its certificate")
        return self
