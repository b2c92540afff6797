"""`sinterwatch aim`: put the corners that were found in the web interface into the config."""

from typing import Annotated

import typer

from sinterwatch.cli.options import ConfigFile, Corners, face_from
from sinterwatch.cli.state import CameraName, configured_camera
from sinterwatch.errors import InputError


def aim(
    config: ConfigFile,
    camera: CameraName = None,
    corners: Corners = None,
    aspect: Annotated[
        float | None,
        typer.Option(metavar="RATIO", help="The strand's width divided by the bed's depth."),
    ] = None,
) -> None:
    """Write the corners of a camera's face into the config file.

    They replace the camera's earlier corners.
    """
    from sinterwatch.config.edit import set_keys

    if (face := face_from(corners)) is None:
        raise InputError("give --corners: copy them from the Aim view of the web interface")
    _, name = configured_camera(config, camera)
    set_keys(config, ["cameras", name, "face"], face.model_dump(mode="json") | {"aspect": aspect})
    print(f"Wrote the face of {name} to {config}. Reload the daemon to use it.")
