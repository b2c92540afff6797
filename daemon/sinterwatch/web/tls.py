"""The web interface's certificate."""

import ssl
from datetime import datetime
from pathlib import Path

from sinterwatch.errors import InputError, explain_os_error
from sinterwatch.web.settings import WebSettings


def tls_context(settings: WebSettings) -> ssl.SSLContext | None:
    if settings.tls_certificate is None:
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    problem = f"the web interface cannot use the certificate {settings.tls_certificate}"
    remedy = "give web.tls_certificate and web.tls_key a matching pair of PEM files"
    with explain_os_error(problem, f"{remedy}, with no password on the key"):
        # An empty password, or OpenSSL would stop to ask for one.
        context.load_cert_chain(settings.tls_certificate, settings.tls_key, password="")
    return context


def valid_until(certificate: Path, now: datetime) -> datetime:
    """When the first of the chain expires. Raises InputError if one is not valid now."""
    from cryptography import x509  # only `check` needs it, so the daemon is spared its memory

    try:
        chain = x509.load_pem_x509_certificates(certificate.read_bytes())
    except ValueError as error:
        raise InputError(f"the dates in {certificate} cannot be read: {error}") from None
    for each in chain:
        start, end = each.not_valid_before_utc, each.not_valid_after_utc
        which = f"the certificate {each.subject.rfc4514_string()} in {certificate}"
        if now > end:
            raise InputError(f"{which} expired on {end:%Y-%m-%d}: renew it, then reload")
        if now < start:
            raise InputError(
                f"{which} is valid only from {start:%Y-%m-%d %H:%M} UTC: check the clock"
            )
    return min(each.not_valid_after_utc for each in chain)
