import os

import pytest

from sinterwatch.disk.atomic import atomic_path, write_atomically


@pytest.mark.parametrize("make", ["touch", "mkdir"])
def test_a_failed_write_leaves_the_old_content_and_nothing_else(tmp_path, make):
    write_atomically(path := tmp_path / "kept", b"old")
    with pytest.raises(OSError, match="disk full"), atomic_path(path) as partial:
        getattr(partial, make)()
        raise OSError("disk full")
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")


def test_content_is_synced_before_the_rename_and_the_parent_after(tmp_path, monkeypatch):
    out, synced = tmp_path / "out", []
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append((os.fstat(fd).st_ino, out.exists())))
    with atomic_path(out) as folder:
        folder.mkdir()
        (folder / "file").write_text("new")
    file, folder, parent = (path.stat().st_ino for path in (out / "file", out, tmp_path))
    assert synced == [(file, False), (folder, False), (parent, True)]
