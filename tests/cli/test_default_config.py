"""Commands without `--config`, and commands that root runs on the daemon's state folder."""

import os
from pathlib import Path

import pytest
import typer

from sinterwatch.archive.store import FrameArchive
from sinterwatch.cli import options
from sinterwatch.cli.main import app
from sinterwatch.errors import InputError
from sinterwatch.journal.journal import Journal
from sinterwatch.journal.settings import JournalSettings
from tests.support.archives import Store

CONFIG = '[cameras.strand]\nsource = "sim://?size=320x240"\n'
NOBODY = 65534
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")


def run(line):
    app(line.split(), standalone_mode=False)


@pytest.fixture
def installed(tmp_path, monkeypatch):
    (config := tmp_path / "sinterwatch.toml").write_text(CONFIG)
    monkeypatch.setattr(options, "INSTALLED_CONFIG", config)
    monkeypatch.delenv(options.CONFIG_VARIABLE, raising=False)
    monkeypatch.chdir(tmp_path)
    return config


def test_no_command_requires_the_option():
    def required(command):
        names = [each.name for each in command.params if each.required]
        inner = getattr(command, "commands", {}).values()
        return names + [name for each in inner for name in required(each)]

    names = required(typer.main.get_command(app))
    assert "out" in names and not [name for name in names if "config" in name]


def test_the_option_comes_before_the_variable_and_the_installed_file(
    installed, monkeypatch, capsys
):
    for name in ("variable", "option"):
        Path(f"{name}.toml").write_text(CONFIG.replace("strand", name))
    run("tags")
    assert "strand.state" in capsys.readouterr().out
    monkeypatch.setenv(options.CONFIG_VARIABLE, "variable.toml")
    run("tags")
    assert "variable.state" in capsys.readouterr().out
    run("tags --config option.toml")
    assert "option.state" in capsys.readouterr().out


def test_an_absent_or_unreadable_file_is_explained(installed, monkeypatch):
    installed.unlink()
    with pytest.raises(InputError, match=r"sinterwatch\.toml does not exist: give --config FILE"):
        run("tags")
    with pytest.raises(InputError, match=r"no file or folder 'strand'.* give --config FILE"):
        run("probe strand")

    def denied(*_):  # root may read any file
        raise PermissionError

    with monkeypatch.context() as patch, pytest.raises(InputError, match="sudo -u sinterwatch"):
        patch.setattr(Path, "open", denied)
        run("tags")


def test_probe_takes_a_name_for_a_camera_unless_it_is_a_folder(installed, capsys):
    run("probe strand --seconds 0")
    assert "320x240" in capsys.readouterr().out
    Path("strand").mkdir()
    next(Path().glob("probe-*.frame")).rename("strand/1.frame")
    run("probe strand --seconds 0")
    assert "sim://" not in capsys.readouterr().out


def test_login_changes_no_file_that_it_was_not_given(installed, capsys):
    run("login --token")
    assert "token = " in capsys.readouterr().out and installed.read_text() == CONFIG


@needs_root
def test_root_leaves_no_file_of_its_own_in_the_state_folder(installed, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr(os, "environ", dict(os.environ))
    Store(state := Path("state")).fill(range(2))
    Journal(state, JournalSettings(reserve_megabytes=0)).close()
    (state / "archive/index.sqlite3").unlink()
    for path in [state, *state.rglob("*")]:
        os.chown(path, NOBODY, NOBODY)
    for line in ("run", "check", "take-over", "labels list", "models rollback"):
        with pytest.raises(InputError, match="sudo -u nobody"):
            run(line)
    for line in ("tags", "export heats", "alarms try", "report --since 2020-01-01 --out r.html"):
        run(line)
    run("backup --out backup")
    assert FrameArchive(state).usage().frames == 2
    assert {path.stat().st_uid for path in state.rglob("*")} == {NOBODY}
