"""The manual's own commands, so that the tests run what a reader would run."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def section(heading, page):
    """The text between this heading and the next one."""
    text = (ROOT / "docs" / f"{page}.md").read_text()
    return re.search(rf"^##+ {re.escape(heading)}\n(.*?)(?=^##|\Z)", text, re.M | re.S)[1]


def commands(heading, page="install"):
    found = re.findall(r"^ *\$ (.*)", section(heading, page), re.M)
    assert found, f"{page}.md has no commands under {heading}"
    return found


def debian_packages(*headings):
    lines = [line for heading in headings for line in commands(heading)]
    return sorted({name for line in lines if "apt-get" in line for name in line.split()[3:]})
