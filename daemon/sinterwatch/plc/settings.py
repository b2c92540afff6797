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
        description="The Modbus TCP server's address. Any address other than loopback needs "
        "`allow`.",
    )
    allow: list[IPvAnyNetwork] = Field(
        default=[],
        description='The addresses that may connect, such as `["192.0.2.10", "192.0.2.64/28"]`.',
    )
    word_order: Literal["high-first", "low-first"] = Field(
        default="high-first", description="The order of the two registers of a 32-bit value."
    )
    converters: dict[str, RegisterBase] = Field(
        default={},
        description="Each converter's first register. Default: a free block from 5000 up, "
        "assigned at its first heat and then kept.",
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
        description="The OPC UA server's address. Any address other than loopback needs "
        "`logins`, and accepts only encrypted sessions.",
    )
    logins: dict[str, Annotated[str, AfterValidator(require_password_hash)]] = Field(
        default={},
        repr=False,
        description="The users who may read: a password hash for each name, as `sinterwatch "
        "login` prints it.",
    )
    certificate: ConfigPath | None = Field(
        default=None,
        description="The daemon's certificate as server and client, in PEM or DER. Default: a "
        "self-signed one, created in the state folder.",
    )
    key: ConfigPath | None = Field(
        default=None, description="The certificate's RSA key, without a passphrase."
    )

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
    url: OpcUaUrl = Field(description="The server's URL, as in the `opcua` key of its signals.")
    certificate: ConfigPath | None = Field(
        default=None,
        description="The server's certificate, in PEM or DER. No other is accepted, and the "
        "session is encrypted. Needed for any address other than loopback.",
    )
    policy: Literal["Basic256Sha256", "Aes128Sha256RsaOaep", "Aes256Sha256RsaPss"] = Field(
        default="Basic256Sha256", description="The security policy."
    )
    username: str | None = Field(default=None, description="The login name. Default: anonymous.")
    password_file: ConfigPath | None = Field(
        default=None, description="A file that contains the password."
    )
    allow_unverified: bool = Field(
        default=False,
        description="Without `certificate`, connect to the unverified server, without encryption.",
    )

    @model_validator(mode="after")
    def _protect_the_password(self) -> Self:
        if (self.username is None) != (self.password_file is None):
            raise ValueError("give both username and password_file, or neither")
        if self.username and not self.certificate:
            raise ValueError("a password is sent only to a verified server: give its certificate")
        return self
