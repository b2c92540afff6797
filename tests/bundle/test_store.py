import errno
import json
import os
from typing import Literal

import numpy as np
import pytest

from sinterwatch.bundle.manifest import Manifest
from sinterwatch.bundle.runtime import check_answers, open_session
from sinterwatch.bundle.store import read_bundle, refuse_existing, write_bundle
from sinterwatch.errors import InputError

FILES = {"model.onnx": b"graph", "report.html": b"report"}


class Heats(Manifest):
    kind: Literal["bof"] = "bof"
    target: str = "aim"


class Faces(Manifest):
    kind: Literal["sinter"] = "sinter"


@pytest.fixture
def bundle(tmp_path):
    write_bundle(tmp_path / "models" / "bof", Heats(simulated=True), FILES)
    return tmp_path / "models" / "bof"


def edit(bundle, **changes):
    path = bundle / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_bundle_reads_back_and_another_user_may_read_it(bundle):
    manifest, files = read_bundle(bundle, Heats)
    assert (manifest.target, manifest.simulated, files) == ("aim", True, FILES)
    assert bundle.stat().st_mode == bundle.parent.stat().st_mode


def test_the_id_follows_the_model_and_not_the_report_or_the_date(bundle, tmp_path):
    def id_of(name, manifest, changes):
        return write_bundle(tmp_path / name, manifest, FILES | changes).id

    first = read_bundle(bundle, Heats)[0].id
    assert id_of("a", Heats(simulated=True), {"report.html": b"other"}) == first
    assert id_of("b", Heats(simulated=True), {"model.onnx": b"other"}) != first
    assert id_of("c", Heats(simulated=True, target="other"), {}) != first


def test_a_bundle_is_never_overwritten_but_may_fill_an_empty_folder(bundle, tmp_path):
    with pytest.raises(InputError, match="never overwritten"):
        write_bundle(bundle, Heats(simulated=False), FILES)
    with pytest.raises(InputError, match="cannot write"):
        refuse_existing(bundle / "model.onnx" / "inside")
    (tmp_path / "empty").mkdir()
    write_bundle(tmp_path / "empty", Heats(simulated=False), FILES)
    assert read_bundle(tmp_path / "empty", Heats)[1] == FILES


def test_a_full_disk_leaves_nothing_behind(tmp_path, monkeypatch):
    def full(_descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space"):
        write_bundle(tmp_path / "bof", Heats(simulated=False), FILES)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: (path / "model.onnx").write_bytes(b"grapH"), "model.onnx fails its checksum"),
        (lambda path: (path / "model.onnx").unlink(), "model.onnx: No such file"),
        (lambda path: (path / "manifest.json").write_text('{"kind"'), "not JSON"),
        (lambda path: (path / "manifest.json").write_text("[]"), "no format_version"),
        (lambda path: (path / "manifest.json").unlink(), "not a bundle"),
        (lambda path: edit(path, simulated=False), "changed after training"),
        (lambda path: edit(path, target=None), "manifest.json, target"),
        (lambda path: edit(path, format_version=3, kind="new"), "format version 3.*upgrade"),
    ],
)
def test_damage_is_named(bundle, damage, cause):
    damage(bundle)
    with pytest.raises(InputError, match=cause):
        read_bundle(bundle, Heats)


def test_the_other_kind_of_bundle_is_refused(bundle):
    with pytest.raises(InputError, match=r"is a bof bundle.*train sinter"):
        read_bundle(bundle, Faces)


@pytest.mark.parametrize("answers", [[0.2, 0.81], [0.2, np.nan], [0.2]])
def test_wrong_answers_are_refused(answers):
    check_answers("it", [0.2, 0.80001], [0.2, 0.8])
    with pytest.raises(InputError, match="known answers"):
        check_answers("it", answers, [0.2, 0.8])


def test_a_graph_that_cannot_load_is_an_input_error():
    with pytest.raises(InputError, match="cannot load"):
        open_session(b"not a graph")
