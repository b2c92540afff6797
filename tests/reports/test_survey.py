"""`sinterwatch survey`, in this process, on small simulated recordings."""

import csv
import html
import json
import runpy
import sys
import tomllib
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache

import cv2
import numpy as np
import pytest
from scipy.ndimage import median_filter
from scipy.stats import siegelslopes
from typer.testing import CliRunner

from sinterwatch.cli.main import app
from sinterwatch.config.load import load_config
from sinterwatch.config.sections import CameraSettings
from sinterwatch.errors import InputError
from sinterwatch.frames.files import find_frames, read_frame, write_frame
from sinterwatch.messages.sinter import Verdict
from sinterwatch.reports.survey import corners
from sinterwatch.simulator.faces import labelled_faces
from sinterwatch.simulator.options import Options
from sinterwatch.simulator.scene import DEFAULT_CORNERS
from sinterwatch.simulator.source import film
from sinterwatch.simulator.truth import discharges
from sinterwatch.sinter.selector import FrameSelector

OPTIONS = Options.of("sim://?size=160x120&fps=5&period=20&pallets=4&seed=3")
TRUTH = list(discharges(OPTIONS))[1:]
START = datetime(2026, 3, 2, 6, tzinfo=UTC)


@cache
def recording():
    return [replace(f, time=START + timedelta(seconds=f.clock)) for f in film(OPTIONS)]


def celsius(frame):
    return frame.in_unit(frame.pixels)


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def survey(*words, out):
    lines = run("survey", *words, "--out", out, "--json").stdout.splitlines()
    return [Verdict.model_validate_json(line) for line in lines], (out / "survey.html").read_text()


def write_video(path, frames, automatic=False):
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), OPTIONS.fps, OPTIONS.size)
    for values in map(celsius, frames):
        span = np.percentile(values, [1, 99.7]) if automatic else (0, 1300)
        levels = np.interp(values, span, (0, 255)).round().astype(np.uint8)
        video.write(cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO))
    video.release()


def assert_finds_each_pallet(verdicts, thickness_within=0.06):
    assert len(verdicts) == len(TRUTH)
    for verdict, true in zip(verdicts, TRUTH, strict=True):
        assert verdict.red_layer.thickness == pytest.approx(true.thickness, abs=thickness_within)


def test_frames_give_the_daemons_pallets_and_can_be_labelled_where_they_lie(tmp_path):
    (folder := tmp_path / "<b>tail").mkdir()
    for number, frame in enumerate(recording()):
        write_frame(frame, folder / f"{number}.frame")
    (folder / "30.frame").write_bytes(b"")
    cv2.imwrite(str(folder / "60 screenshot.png"), np.zeros((50, 50, 3), np.uint8))
    verdicts, page = survey(folder, out=(out := tmp_path / "out"))
    assert_finds_each_pallet(verdicts)
    assert (
        "30.frame: the file is empty" in page
        and "screenshot.png: its size or colour format differs" in page
    )
    assert "<b>tail" not in page and "no times" not in page

    pasted = page.partition("<pre>")[2].partition("</pre>")[0].replace("&#34;", '"')
    camera = CameraSettings(source=str(folder), **tomllib.loads(pasted)["cameras"]["strand1"])
    np.testing.assert_allclose(camera.face.corners, TRUTH[1].corners(TRUTH[1].ideal), atol=0.04)
    selector = FrameSelector(camera, every_frame=camera.every_frame, replay_folder=True)
    keys = [*map(selector.see, recording()), selector.flush()]
    assert [v.time for v in verdicts] == [key.frame.time for key in keys if key]

    with (out / "pallets.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    rows[0]["label"], rows[2]["label"] = "under", "normal"
    with (out / "pallets.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, list(rows[0]))
        table.writeheader()
        table.writerows(rows)
    config = out / "sinterwatch.toml"
    assert load_config(config).cameras["strand1"].face == camera.face
    run("labels", "import", out / "pallets.csv", "--config", config)
    run("labels", "export", tmp_path / "labelled", "--config", config)
    exported = {p.parent.name: read_frame(p).time for p in find_frames(tmp_path / "labelled")}
    assert exported == {"under": verdicts[0].time, "normal": verdicts[2].time}
    with pytest.raises(InputError, match="may contain labels"):
        survey(folder, out=out)


def test_a_pallet_that_falls_across_two_videos_is_found_with_approximate_degrees(tmp_path):
    cut = round(TRUTH[1].start + 1) * 5
    for part in (recording()[:cut], recording()[cut:]):
        write_video(tmp_path / f"tail_{part[0].time:%Y%m%dT%H%M%S}Z.avi", part)
    (tmp_path / "unfinished.mp4").write_bytes(bytes(100))
    verdicts, page = survey(tmp_path, "--palette=inferno", "--span=0,1300", out=tmp_path / "out")
    assert_finds_each_pallet(verdicts)
    assert all(v.red_layer.approximate and v.health.condition == "ok" for v in verdicts)
    assert all(v.discharge_period_seconds for v in verdicts[1:])
    assert "are approximate" in page and "incomplete, damaged or not a video" in page


def test_automatic_gain_gives_pallets_but_no_degrees(tmp_path):
    write_video(video := tmp_path / "a.avi", recording(), automatic=True)
    verdicts, page = survey(video, "--palette=inferno", "--span=0,1300", out=tmp_path / "out")
    assert [verdict.red_layer for verdict in verdicts] == [None] * len(TRUTH)
    assert "automatic gain" in page


@pytest.mark.parametrize("as_stack", [False, True])
def test_frames_without_times_are_seen_to_be_continuous(tmp_path, as_stack):
    kelvin = np.array([celsius(frame) + 273.15 for frame in recording()])
    for number, array in enumerate([kelvin] if as_stack else kelvin):
        np.save(tmp_path / f"{number}.npy", array)
    verdicts, _ = survey(tmp_path, "--unit=kelvin", "--fps=5", out=tmp_path / "out")
    assert_finds_each_pallet(verdicts)


def test_stills_without_times_are_one_pallet_each_and_a_model_adds_states(
    tmp_path, sim_sinter_bundle
):
    faces = list(labelled_faces(24, 77, Options.of("sim://?size=160x120")))
    for number, face in enumerate(faces):
        np.save(tmp_path / f"{number}.npy", celsius(face.frame))
    verdicts, _ = survey(tmp_path, "--model", sim_sinter_bundle, out=tmp_path / "out")
    assert len({verdict.time for verdict in verdicts}) == len(faces)
    assert np.mean([v.likeliest == f.state for v, f in zip(verdicts, faces, strict=True)]) > 0.7


def test_stills_with_times_are_one_pallet_each(tmp_path):
    for number, face in enumerate(labelled_faces(4, 1, Options.of("sim://?size=160x120"))):
        write_frame(face.frame, tmp_path / f"{number}.frame")
    verdicts, page = survey(tmp_path, out=tmp_path / "out")
    assert len(verdicts) == 4 and "one frame per pallet" in page
    assert "time between pallets" not in page  # they are hours apart


def test_limits_are_suggested_and_an_earlier_survey_is_not_read_again(tmp_path):
    options = Options.of("sim://?size=96x72")
    for number, face in enumerate(labelled_faces(31, 1, options)):
        # The archive lists no simulated frame once it has a real one.
        write_frame(replace(face.frame, simulated=number == 0), tmp_path / f"{number}.frame")
    given = ("--corners", DEFAULT_CORNERS, "--threshold", 500)
    for name in ("first", "second"):
        verdicts, page = survey(tmp_path, *given, out=(out := tmp_path / name))
        assert len(verdicts) == 31
    with (out / "pallets.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [(out / row["key_frame"]).exists() for row in csv.DictReader(file)] == [True] * 31
    assert load_config(out / "sinterwatch.toml").cameras["strand1"].allow_simulated

    pasted = tomllib.loads(html.unescape(page.partition("<pre>")[2].partition("</pre>")[0]))
    low, high = pasted["cameras"]["strand1"]["alarms"]["thickness_limits"]
    lower, upper = np.quantile([v.red_layer.thickness for v in verdicts[1:]], (0.25, 0.75))
    assert low == pytest.approx(max(lower - 1.5 * (upper - lower), 0), abs=0.01)
    assert "would miss most bad burns" in page  # the faces are of every state
    assert high == pytest.approx(upper + 1.5 * (upper - lower) + 0.005, abs=0.005)


def test_the_corner_searchs_filters_agree_with_scipy():
    heat = np.random.default_rng(0).random((9, 40), np.float32)
    np.testing.assert_array_equal(corners._without_lumps(heat), median_filter(heat, (1, 15)))
    x, y = np.arange(0, 120, 3), (20 * heat[0]).astype(int) + np.arange(40)
    assert corners._robust_line(x, y) == pytest.approx(tuple(siegelslopes(y, x)))


def test_a_recording_without_pallets_says_so_and_an_unreadable_one_is_refused(tmp_path):
    np.save(short := tmp_path / "a.npy", [celsius(frame) for frame in recording()[:10]])
    verdicts, page = survey(short, out=tmp_path / "out")
    assert not verdicts and "No pallet was found" in page
    (tmp_path / "b.csv").write_text("Units = Radiance\n0.1,0.2\n0.3,0.4\n")
    with pytest.raises(InputError, match=r"no frame can be read.*radiance"):
        survey(tmp_path / "b.csv", out=tmp_path / "other")
    assert not (tmp_path / "other").exists()


@pytest.mark.parametrize("form", [[], ["--video"]], ids=["frames", "video"])
def test_the_second_simulators_pallets_are_found_with_no_options(
    tmp_path, data_dir, monkeypatch, form
):
    monkeypatch.setattr(
        sys, "argv", ["", str(tmp_path / "tail"), "--site=21", "--pallets=3", *form]
    )
    runpy.run_path(str(data_dir.parent / "tail" / "tail.py"), run_name="__main__")
    verdicts, _ = survey(tmp_path / "tail", out=tmp_path / "out")
    assert len(verdicts) == 3
    true = json.loads((tmp_path / "tail" / "site.json").read_text())["corners"]
    proposed = load_config(tmp_path / "out" / "sinterwatch.toml").cameras["strand1"].face.corners
    np.testing.assert_allclose(proposed, true, atol=0.04)
