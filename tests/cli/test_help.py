import re
import subprocess
import sys

from sinterwatch import __version__
from tests.support.daemon import sinterwatch

# Typer itself loads pydantic, so our settings, which build on it, stand in for it here.
HEAVY = {"numpy", "cv2", "onnxruntime", "starlette", "rich", "sinterwatch.settings"}
ASK_EVERY_COMMAND = """
import sys
import typer
from sinterwatch.cli.main import app

def ask(command, words):
    app([*words, "--help"], prog_name="sinterwatch", standalone_mode=False)
    for name, inner in getattr(command, "commands", {}).items():
        ask(inner, [*words, name])

ask(typer.main.get_command(app), [])
print(*sys.modules, file=sys.stderr)
"""


def test_help_is_not_cut_short_and_imports_no_heavy_module():
    command = [sys.executable, "-c", ASK_EVERY_COMMAND]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Usage: sinterwatch models promote" in done.stdout
    assert not re.findall(r"^  [a-z].*\w\.\.\.$", done.stdout, re.M)
    assert not HEAVY & set(done.stderr.split())


def test_version_names_the_release():
    assert sinterwatch("--version").stdout == f"sinterwatch {__version__}\n"
