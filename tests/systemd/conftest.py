"""Each test module has one virtual machine, in which its tests run in order."""

import shutil

import pytest

from tests.systemd.debian import call
from tests.systemd.machines import install_kit, pack
from tests.systemd.manual import ROOT, commands
from tests.systemd.service import Plant


@pytest.fixture(scope="session")
def kit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit")
    pack(ROOT, folder, commands("On a closed network")[0])
    (kit,) = folder.iterdir()
    yield kit
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def machine(tmp_path_factory, kit, system, files):
    """The module's `system` with the kit installed and its `files` in /srv, booted."""
    folder = tmp_path_factory.mktemp("machine")
    call("cp", "--archive", system, tree := folder / "tree")
    install_kit(tree, kit.parent)
    for file in files:
        call("cp", "--recursive", "--no-preserve=mode", file, tree / "srv")
    machine = Plant(tree)
    try:
        machine.boot()
        yield machine
    finally:
        machine.cut_power()
        (folder / "disk").unlink()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    machine = item.funcargs.get("machine")
    if report.failed and machine and machine.running:
        report.sections.append(("the machine's log", machine.run("journalctl --lines 60")))
    return report
