"""A bundle on disk: a folder with a manifest and the files that it lists."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sinterwatch.bundle.manifest import FORMAT_VERSION, MANIFEST, Manifest, checksum, model_id
from sinterwatch.disk.atomic import atomic_path
from sinterwatch.disk.versions import check_format_version
from sinterwatch.errors import InputError, explain_os_error

MAX_MANIFEST_BYTES = 32 << 20
MAX_FILE_BYTES = 1 << 30


def refuse_existing(out: Path) -> None:
    """Say before training, rather than after it, that the bundle could not be written."""
    with explain_os_error(f"cannot write {out}", "choose another --out"):
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise InputError(f"{out} exists, and a bundle is never overwritten: choose a new --out")
        folder = next(parent for parent in out.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"cannot write into {folder}: choose another --out")


def sealed[Kind: Manifest](manifest: Kind, files: Mapping[str, bytes]) -> Kind:
    """The manifest with its checksums and id. The report may be left out: the id is the same."""
    listed = manifest.model_copy(update={"files": {n: checksum(c) for n, c in files.items()}})
    return listed.model_copy(update={"id": model_id(json.loads(listed.model_dump_json()))})


def write_bundle[Kind: Manifest](out: Path, manifest: Kind, files: Mapping[str, bytes]) -> Kind:
    """Write the whole bundle or, even through a power cut, none of it."""
    refuse_existing(out)
    manifest = sealed(manifest, files)
    contents = {**files, MANIFEST: manifest.model_dump_json(indent=2).encode() + b"\n"}
    errors = explain_os_error(f"cannot write {out}", "choose another --out")
    with errors, atomic_path(out.resolve()) as folder:
        folder.mkdir(parents=True)
        for name, content in contents.items():
            (folder / name).write_bytes(content)
    return manifest


def read_manifest(path: Path) -> dict[str, Any]:
    """The manifest of a bundle of either kind, in a format that this version understands."""
    if not os.path.isfile(path / MANIFEST):  # noqa: PTH113  (Path.is_file raises if not permitted)
        raise InputError(
            f"{path} is not a bundle (no readable {MANIFEST}): "
            "give the folder that `sinterwatch train` wrote"
        )
    try:
        fields = json.loads(_read(path, MANIFEST, MAX_MANIFEST_BYTES))
    except ValueError, RecursionError:
        raise _damaged(path, f"{MANIFEST} is not JSON") from None
    version = fields.get("format_version") if isinstance(fields, dict) else None
    if not isinstance(version, int):
        raise _damaged(path, f"{MANIFEST} has no format_version")
    check_format_version(f"bundle {path}", version, FORMAT_VERSION)
    _validate(path, Manifest, fields)
    return fields


def read_bundle[Kind: Manifest](path: Path, kind: type[Kind]) -> tuple[Kind, dict[str, bytes]]:
    """The manifest and every file, checked against each other."""
    fields = read_manifest(path)
    wanted = kind.model_fields["kind"]
    if not wanted.is_required() and fields["kind"] != wanted.default:
        raise InputError(
            f"{path} is a {fields['kind']} bundle: give one from `train {wanted.default}` here"
        )
    manifest = _validate(path, kind, fields)
    if "files" not in fields or manifest.id != model_id(fields):
        raise _damaged(path, f"{MANIFEST} was changed after training")
    files = {}
    for name, digest in manifest.files.items():
        if Path(name).name != name:
            raise _damaged(path, f"it lists {name!r}, which is outside it")
        files[name] = _read(path, name, MAX_FILE_BYTES)
        if checksum(files[name]) != digest:
            raise _damaged(path, f"{name} fails its checksum")
    return manifest, files


def _validate[Kind: Manifest](path: Path, kind: type[Kind], fields: dict[str, Any]) -> Kind:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise _damaged(path, f"{MANIFEST}, {where}: {first['msg']}") from None


def _read(path: Path, name: str, max_bytes: int) -> bytes:
    try:
        if (path / name).stat().st_size > max_bytes:
            raise _damaged(path, f"{name} is over {max_bytes >> 20} MB")
        return (path / name).read_bytes()
    except OSError as error:
        raise _damaged(path, f"{name}: {error.strerror}") from None


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(f"bundle {path} is damaged ({cause}): copy it again, or train again")
