"""What every bundle says about itself."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from sinterwatch import __version__
from sinterwatch.messages.envelope import utc_now

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
REPORT = "report.html"

# These differ between two trainings that give the same model.
_INCIDENTAL = {"id", "created", "sinterwatch", "files"}


class Section(BaseModel):
    """A manifest, or an object inside one."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Manifest(Section):
    """Each kind adds its own fields. They all count towards the id, so none may hold a timing."""

    format_version: int = FORMAT_VERSION
    kind: Literal["sinter", "bof"]
    id: str = Field(default="", description="Set when the bundle is written.")
    created: AwareDatetime = Field(default_factory=utc_now)
    sinterwatch: str = __version__
    simulated: bool
    files: dict[str, str] = Field(default={}, description="SHA-256 by name; set when written.")


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def model_id(fields: Mapping[str, Any]) -> str:
    """A name that follows from the model alone, given a manifest's JSON form."""
    model = {name: value for name, value in fields.items() if name not in _INCIDENTAL}
    model["files"] = {name: digest for name, digest in fields["files"].items() if name != REPORT}
    return f"{fields['kind']}-{checksum(json.dumps(model, sort_keys=True).encode())[:12]}"
