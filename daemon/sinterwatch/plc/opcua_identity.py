"""Our OPC UA certificate and key, and reading those of others."""

import ipaddress
import logging
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from asyncua.crypto import cert_gen
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID
from filelock import FileLock

from sinterwatch.disk.atomic import atomic_path, write_atomically
from sinterwatch.errors import InputError
from sinterwatch.plc.settings import OpcUaSettings

# It logs a traceback for each client's mistake and each lost connection. We report what matters.
logging.getLogger("asyncua").setLevel(logging.CRITICAL)

VALID_DAYS = 20 * 365  # peers trust this very certificate, so its end would only be an outage


class Identity(NamedTuple):
    certificate: bytes  # DER
    key: bytes  # DER
    uri: str


def application_uri() -> str:
    return f"urn:{socket.gethostname()}:sinterwatch"


def load_identity(settings: OpcUaSettings | None, state_dir: Path) -> Identity:
    if settings and settings.certificate and settings.key:
        certificate_file, key_file = settings.certificate, settings.key
    else:
        certificate_file, key_file = (
            state_dir / "opcua/certificate.der",
            state_dir / "opcua/key.pem",
        )
        _make_once(certificate_file, key_file, settings.listen.host if settings else "")
    certificate = read_certificate(certificate_file)
    key = _read(
        key_file,
        "a private key with no passphrase",
        lambda content: serialization.load_pem_private_key(content, None),
        lambda content: serialization.load_der_private_key(content, None),
    )
    if not isinstance(key, RSAPrivateKey) or key.public_key() != certificate.public_key():
        raise InputError(f"{key_file} is not the RSA key of {certificate_file}")
    names = [
        e.value for e in certificate.extensions if isinstance(e.value, x509.SubjectAlternativeName)
    ]
    uris = [
        uri for each in names for uri in each.get_values_for_type(x509.UniformResourceIdentifier)
    ]
    if not uris:
        raise InputError(
            f"{certificate_file} has no URI in its subject alternative names. OPC UA requires one"
        )
    key_content = key.private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption())
    return Identity(certificate.public_bytes(Encoding.DER), key_content, uris[0])


def read_certificate(path: Path) -> x509.Certificate:
    return _read(
        path, "a certificate", x509.load_pem_x509_certificate, x509.load_der_x509_certificate
    )


def _read[Loaded](
    path: Path, what: str, pem: Callable[[bytes], Loaded], der: Callable[[bytes], Loaded]
) -> Loaded:
    try:
        content = path.read_bytes()
        return (pem if b"-----BEGIN" in content else der)(content)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except ValueError, TypeError:
        raise InputError(f"{path} is not {what}, as PEM or DER") from None


def _make_once(certificate_file: Path, key_file: Path, host: str) -> None:
    try:
        certificate_file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(certificate_file.with_name(".lock")):  # server and clients start together
            if not certificate_file.exists():
                _make(certificate_file, key_file, host)
    except OSError as error:
        raise InputError(f"cannot make {certificate_file}: {error.strerror}") from None


def _make(certificate_file: Path, key_file: Path, host: str) -> None:
    key = cert_gen.generate_private_key()
    names = [x509.UniformResourceIdentifier(application_uri()), x509.DNSName(socket.gethostname())]
    with suppress(ValueError):
        if not (address := ipaddress.ip_address(host)).is_unspecified:
            names.append(x509.IPAddress(address))
    uses = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
    certificate = cert_gen.generate_self_signed_app_certificate(
        key, "sinterwatch", {}, names, uses, VALID_DAYS
    )
    with atomic_path(key_file) as partial:
        partial.touch(0o600)
        partial.write_bytes(cert_gen.dump_private_key_as_pem(key))
    write_atomically(certificate_file, certificate.public_bytes(Encoding.DER))
