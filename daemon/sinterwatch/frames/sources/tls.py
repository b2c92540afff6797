"""Verifying a camera's certificate, with an error that names the cause."""

import socket
import ssl

from sinterwatch.errors import InputError, explain_os_error
from sinterwatch.frames.settings import SourceSettings


def trusted_certificates(settings: SourceSettings) -> str:
    """The file of certificates to trust. The FFmpeg inside OpenCV cannot find the system's."""
    if path := settings.ca_file or ssl.get_default_verify_paths().cafile:
        return str(path)
    raise InputError("this system has no list of certificate authorities: set the camera's ca_file")


def verify(connection: socket.socket, settings: SourceSettings, ca_file: str) -> None:
    """FFmpeg verifies its own connection too, but does not say why it refuses one."""
    # Not the default context, which refuses certificates that FFmpeg accepts.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    with explain_os_error(f"ca_file {ca_file} cannot be used", "give a file of PEM certificates"):
        context.load_verify_locations(ca_file)
    remedy = "check the port, and that the camera has TLS 1.2 or later enabled"
    with explain_os_error(f"{settings.shown} does not answer with TLS", remedy):
        try:
            context.wrap_socket(connection, server_hostname=settings.address[0]).close()
        except ssl.SSLCertVerificationError as error:
            raise InputError(
                f"the certificate of {settings.shown} is refused "
                f"({error.verify_message.rstrip('.')}): it must be valid today and name this "
                "host. The certificate or its authority must be in the camera's ca_file"
            ) from None
