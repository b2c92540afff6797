"""What a user can see of a state folder, through the documented interface alone."""

import csv
import hashlib
import io
import json

import httpx

from sinterwatch.frames.files import read_frame
from tests.support.daemon import sinterwatch

LOGIN = {"user": "shift-a", "password": "an old password"}


def through_commands(folder, scratch):
    config = ("--config", folder / "sinterwatch.toml")
    heats, labelled = scratch / "heats.csv", scratch / "labelled"
    sinterwatch("export", "heats", *config, "--out", heats)
    sinterwatch("labels", "export", labelled, *config)
    return {
        "heats": _csv(heats.read_text("utf-8-sig")),
        "labels": _csv((labelled / "index.csv").read_text("utf-8-sig")),
        "versions": _json(["models", "list", *config], without=["path"]),
        "frames": {path.name: _frame(path) for path in (folder / "state").rglob("*.frame")},
        "sinter answers": _answers(folder / "models/sinter", labelled),
        "bof answers": _answers(folder / "models/bof", heats),
    }


def signed_in(daemon):
    headers = {"origin": daemon.web_url, "connection": "close"}
    page = httpx.Client(base_url=daemon.web_url, headers=headers)
    assert page.post("/login", data=LOGIN).status_code == 303
    return page


def through_the_api(page):
    """The history, oldest first."""
    return {
        name: page.get(f"/api/{name}?limit=500").json()["rows"][::-1]
        for name in ("heats", "events", "cameras/strand1/verdicts")
    }


def _csv(text):
    return list(csv.DictReader(io.StringIO(text)))


def _json(command, without=()):
    rows = map(json.loads, sinterwatch(*command, "--json").stdout.splitlines())
    return [{name: value for name, value in row.items() if name not in without} for row in rows]


def _answers(bundle, inputs):
    return [[row["model"], row["probabilities"]] for row in _json(["classify", bundle, inputs])]


def _frame(path):
    frame = read_frame(path)
    celsius = float(frame.in_unit(frame.pixels).max())
    return [hashlib.sha256(frame.pixels.tobytes()).hexdigest(), frame.time.isoformat(), celsius]
