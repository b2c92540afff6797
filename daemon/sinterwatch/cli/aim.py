"""`sinterwatch aim`: put the corners that were found on the page into the config."""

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
        float | None, typer.Option(help="The strand's width over the bed's depth.")
    ] = None,
) -> None:
    """Write a camera's face into the config, in place of any that it has."""
    from sinterwatch.config.edit import set_keys

    if (face := face_from(corners)) is None:
        raise InputError("give --corners, as the page's Aim view shows them")
    _, name = configured_camera(config, camera)
    set_keys(config, ["cameras", name, "face"], face.model_dump(mode="json") | {"aspect": aspect})
    print(f"Wrote the face of {name} to {config}. Reload the daemon to use it.")
