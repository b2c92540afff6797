"""Keeps a camera's capture memory in the journal."""

import json
import logging
import sqlite3

from pydantic import TypeAdapter, ValidationError

from sinterwatch.capture.memory import FORMAT_VERSION, CaptureMemory, CaptureState, MemoryUpdate
from sinterwatch.disk.versions import check_json_version
from sinterwatch.journal.journal import Journal
from sinterwatch.sinter.fouling import REMEMBERED_FACES

log = logging.getLogger(__name__)

_STATE = TypeAdapter(CaptureState)
_FILES = "SELECT file FROM followed_files WHERE camera = ? ORDER BY seq"
_ADD_FILES = "INSERT OR IGNORE INTO followed_files SELECT NULL, ?, value FROM json_each(?)"
_FORGET_FILES = (
    "DELETE FROM followed_files WHERE camera = ? AND file IN (SELECT value FROM json_each(?))"
)
_FACES = "SELECT area, height, brightness FROM clean_faces WHERE camera = ? ORDER BY seq"
_LAST_FACE = "(SELECT coalesce(max(seq), 0) FROM clean_faces WHERE camera = ?1)"
_ADD_FACE = f"INSERT INTO clean_faces VALUES (?1, {_LAST_FACE} + 1, ?2, ?3, ?4)"
_KEEP_FACES = f"DELETE FROM clean_faces WHERE camera = ?1 AND seq <= {_LAST_FACE} - ?2"


def load_memory(journal: Journal, camera: str) -> CaptureMemory:
    memory, saved = CaptureMemory(), journal.get_value(f"capture/{camera}") or "{}"
    check_json_version(f"what the journal holds of {camera}", saved, FORMAT_VERSION)
    try:
        memory.files = {file: None for (file,) in journal.database.execute(_FILES, (camera,))}
        memory.faces.extend(journal.database.execute(_FACES, (camera,)))
        memory.state = _STATE.validate_json(saved)
    except (sqlite3.DatabaseError, ValidationError) as error:
        log.error("camera state unreadable", extra={"camera": camera, "cause": repr(error)[:200]})
    return memory


def save_update(journal: Journal, camera: str, update: MemoryUpdate) -> None:
    if update.state:
        journal.set_value(f"capture/{camera}", _STATE.dump_json(update.state).decode())
    if update.forget_faces:
        journal.write(_KEEP_FACES, camera, 0)
    for face in update.faces:
        journal.write_history(_ADD_FACE, camera, *face)
        journal.write_history(_KEEP_FACES, camera, REMEMBERED_FACES)
    if update.files_done:
        journal.write_history(_ADD_FILES, camera, json.dumps(update.files_done))
    if update.files_forgotten:
        journal.write_history(_FORGET_FILES, camera, json.dumps(update.files_forgotten))
