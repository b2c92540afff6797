import os
import threading
import time
from contextlib import ExitStack
from types import SimpleNamespace

from sinterwatch.journal.samples import laboratory_results
from sinterwatch.service.daemon import Daemon
from sinterwatch.service.plant_links import PlantLinks
from sinterwatch.service.result_tables import ResultTable
from sinterwatch.service.supervisor import Supervisor
from sinterwatch.signals.settings import Signal, SignalSettings
from tests.support.core import Core
from tests.support.plant import camera_section


def test_a_table_is_followed_and_its_faults_are_named(tmp_path):
    path, posted = tmp_path / "lab.csv", []
    signal = Signal("strand1", "feo", SignalSettings(table=path, lag_seconds=0))
    table = ResultTable(signal, lambda item: posted.extend(item.readings))

    def look():
        posted.clear()
        table.look()
        return [each.problem or each.value for each in posted]

    assert "cannot read" in look()[0]
    rows = "Time;FeO\n04.03.2026 02:00;8,1\n04.03.2026 04:00;8,250\n04.03.2026 06:00;\n"
    path.write_text(rows)
    assert [look(), look(), look()] == [[], [8.1, 8.25], []]
    path.write_text(f"{rows}later;9\n04.03.2026 08:00;9,5\n")
    look()
    value, fault = look()
    assert value == 9.5
    assert "row 5: 'later' is not a time" in fault

    away = path.rename(tmp_path / "away")  # as when a share is unmounted
    look()
    assert "cannot read" in look()[0]
    away.rename(path)
    look()
    assert look()[:3] == [8.1, 8.25, 9.5]

    path.write_text("Time;FeO\n04.03.2026 06:00;\n")
    assert [look(), look()] == [[], [None]]


def hung_table(folder):
    """Opening a named pipe blocks, as a file on a share that hangs does."""
    os.mkfifo(folder / "lab.csv")
    return Core(folder, camera_section() + 'signals.feo = { table = "lab.csv", lag_seconds = 0 }')


def test_a_table_that_hangs_is_lost_and_holds_up_neither_watchdog_nor_stop(tmp_path, monkeypatch):
    core, posted, supervisor = hung_table(tmp_path), [], Supervisor(print)
    config, clock = core.setup.config, SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr("sinterwatch.service.result_tables.time", clock)
    links = PlantLinks(config, core.journal, lambda item: posted.extend(item.readings))
    with ExitStack() as stop:
        links.start(core.dispatcher, supervisor, None, stop)
        for seconds in range(600):
            clock.monotonic = lambda seconds=seconds: seconds
            links.follow(config)
            supervisor.check()
            assert len(posted) == (seconds > 180)
    assert "lab.csv has not ended after 3 min" in posted[0].problem
    (reader,) = (each for each in threading.enumerate() if each.name == "laboratory-table")
    assert reader.daemon  # so the process can end while it hangs
    os.close(os.open(tmp_path / "lab.csv", os.O_WRONLY))
    reader.join()


def test_an_unchanged_table_is_reported_again_after_a_hang(tmp_path, monkeypatch):
    path, posted = tmp_path / "lab.csv", []
    path.write_text("Time;FeO\n04.03.2026 02:00;8,1\n")
    signal = Signal("strand1", "feo", SignalSettings(table=path, lag_seconds=0))
    table = ResultTable(signal, lambda item: posted.extend(item.readings))
    table.look()
    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + 181)
    monkeypatch.setattr("sinterwatch.service.result_tables.time", clock)
    for step in (table.check, table.look, table.check, table.look):
        step()
    assert [each.value for each in posted] == [8.1, None, 8.1]


def test_the_daemon_s_reports_do_not_open_the_table(tmp_path, monkeypatch):
    core, opened = hung_table(tmp_path), []
    monkeypatch.setattr(
        "sinterwatch.journal.samples.read_results", lambda s: opened.append(s) or []
    )
    daemon = Daemon(tmp_path / "sinterwatch.toml", core.setup.config)
    daemon._setup = core.setup
    results = laboratory_results(core.journal.database, daemon.signals(), 0, 1)
    assert (list(results), opened) == ([("strand1", "feo")], [])
