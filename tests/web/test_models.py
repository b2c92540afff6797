"""Models: versions by the names that people know, whatever has become of their folders."""

import html
import re
import shutil

from sinterwatch.labels.export import export, labelled_frames
from sinterwatch.labels.store import Labels
from sinterwatch.overview import ModelInfo
from sinterwatch.reports.page import Figure, Report

MODELS = "/cameras/strand1/models"


def act(client, action, version):
    answer = client.post(f"{MODELS}/{action}", data={"version": version, "back": MODELS})
    return html.unescape(answer.text)


def test_a_repeated_rollback_goes_back_one_step(client, registry):
    act(client, "promote", "v1")
    assert "Roll back from v2 to v1" in act(client, "promote", "v2")
    assert "Rolled back from v2 to v1" in act(client, "rollback", "v2")
    assert "nothing was rolled back" in act(client, "rollback", "v2")
    assert registry.promoted(None) == "v1"


def test_lost_folders_are_named_and_rolled_back_over(client, registry):
    for version in registry.versions():
        act(client, "promote", version.name)
    for name in ("v2", "v3"):
        shutil.rmtree(registry.folder / name)
    page = client.get(MODELS).text
    assert "The folder of v3 is missing" in page and "Roll back from v3 to v1" in page
    assert "is gone" not in act(client, "rollback", "v3")
    assert registry.promoted(None) == "v1"


def test_a_version_that_the_config_names_runs_and_is_not_called_promoted(client, plant, registry):
    first = registry.version("v1")
    (link := plant.state_dir / "current").symlink_to(first.path)
    plant.configured_model = lambda camera: link
    plant.change_camera(model=ModelInfo(first.id, ("normal",), simulated=False))
    page = client.get(MODELS).text
    assert "Promote v2" in page and "Promote v1" not in page and "Roll back" not in page
    assert f"v1 ({first.id})" in page and ">running<" in page
    assert "Better than v1:" in page and "Better than v2:" in page
    assert "Roll back from v2 to the configured model current" in act(client, "promote", "v2")


def test_a_reports_mistakes_link_to_the_gallery(client, plant, registry, tmp_path):
    labels, frames = Labels(plant.state_dir), [plant.tip().id for _ in range(3)]
    for frame in frames:
        labels.add(frame, "<b>", user="a")
    export(labelled_frames(labels, "strand1")[:2], out := tmp_path / "labelled")
    report, files = Report("A model"), sorted(out.rglob("*.frame"))
    report.pictures(Figure(b"", f"Labelled <b>: {file.relative_to(out)}") for file in files)
    report.write(registry.folder / "v1" / "report.html")

    served = client.get(f"{MODELS}/v1/report").text
    addresses = re.findall(r'<a href="([^"]+)">Check its label', served)
    assert [address.partition("#")[2] for address in addresses] == frames[:2]
    assert "<b>" not in served
    assert re.findall(r'name="frame:([^"]+)"', client.get(addresses[0]).text) == frames[:2]
