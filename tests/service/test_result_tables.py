from sinterwatch.service.result_tables import ResultTable
from sinterwatch.signals.settings import Signal, SignalSettings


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
