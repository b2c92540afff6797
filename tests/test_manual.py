"""The manual's `sh` blocks are run. Its `console` blocks need root or a camera, and are parsed."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest
import typer.main

from sinterwatch.cli.main import app
from sinterwatch.simulator.faces import labelled_faces
from sinterwatch.simulator.options import Options
from sinterwatch.simulator.scene import DEFAULT_CORNERS
from tests.support.archives import Store, at
from tests.support.daemon import sinterwatch
from tests.support.plant import STATE, camera_section

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("models/*.md")])
# Pages in a row use what those before them made.
ON_THEIR_OWN = [("training",), ("heats", "bundles"), ("cameras", "simulator", "web", "survey")]
BESIDE_A_DAEMON = ("labelling", "operation")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def follow(names, folder, env=None):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    for name in names:
        for block in blocks(ROOT / "docs" / f"{name}.md", "sh"):
            done = subprocess.run(
                ["bash", "-ex", "-c", block],
                cwd=folder,
                env=os.environ | {"PATH": path} | (env or {}),
                input="a long enough password\n" * 2,
                start_new_session=True,  # with no terminal, the password is read from the input
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0, f"{name}.md:\n{done.stderr}"


def test_every_page_with_commands_is_followed():
    followed = {*BESIDE_A_DAEMON, *(name for row in ON_THEIR_OWN for name in row)}
    assert {page.stem for page in PAGES if blocks(page, "sh")} <= followed


@pytest.mark.parametrize("names", ON_THEIR_OWN, ids="+".join)
def test_commands_work_in_an_empty_folder(names, tmp_path):
    follow(names, tmp_path)


def test_commands_work_beside_a_daemon(tmp_path, broker, start_daemon, sim_sinter_bundle):
    store, rows = Store(tmp_path / "daemon" / "state"), ["start,end,label"]
    faces = labelled_faces(60, 6, Options.of("sim://?size=160x120"))
    for number, (frame, state, _episode) in enumerate(faces):
        store.keep(f"face{number}", frame, camera="strand1")
        rows.append(f"{frame.time},{frame.time + timedelta(seconds=1)},{state}")
    store.keep("in-the-shift-log", replace(frame, time=at(0)), camera="strand1")

    listener = broker.subscriber()
    corners = [list(corner) for corner in DEFAULT_CORNERS]
    daemon = start_daemon(f"{camera_section(sim_sinter_bundle, speed=2)}face.corners = {corners}")
    folder = daemon.config.parent
    (folder / "earlier.csv").write_text("\n".join(rows))
    sinterwatch("labels", "import", folder / "earlier.csv", "--config", daemon.config)
    (folder / "shift-log.csv").write_text(blocks(ROOT / "docs" / "labelling.md", "csv")[0])
    listener.wait_for(STATE, quality="good")
    follow(BESIDE_A_DAEMON, folder, daemon.env | {"SINTERWATCH_CONFIG": str(daemon.config)})
    assert ",good," in (folder / "verdicts.csv").read_text()


def test_the_python_example_runs(capsys):
    (example,) = blocks(ROOT / "docs" / "method.md", "python")
    exec(example, {})
    assert min(map(float, capsys.readouterr().out.split())) > 0.7


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_page_names_only_what_exists(page):
    for block in blocks(page, "toml"):
        tomllib.loads(block)
    for block in blocks(page, "console"):
        for line in re.findall(r"^\$ (?:sudo (?:-u sinterwatch )?)?sinterwatch (.*)", block, re.M):
            command, words = typer.main.get_command(app), shlex.split(line, comments=True)
            while hasattr(command, "commands"):
                command = command.commands[words.pop(0)]
            command.make_context(line, words)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            slugs = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert anchor in slugs, f"{target}#{anchor}"
