from dataclasses import replace
from functools import cache
from typing import get_args

import cv2
import numpy as np
import pytest

from sinterwatch.errors import InputError
from sinterwatch.frames.palettes import likeliest_palette
from sinterwatch.frames.settings import PaletteName, SourceSettings
from sinterwatch.frames.sources.profile import CameraProfile
from sinterwatch.simulator.options import Options
from sinterwatch.simulator.source import film
from sinterwatch.simulator.truth import discharges
from sinterwatch.sinter.health import AUTOMATIC_GAIN, HEALTHY
from sinterwatch.sinter.redlayer import measure
from sinterwatch.sinter.selector import FrameSelector
from sinterwatch.sinter.verdicts import VerdictBuilder
from tests.support.strand import aimed

OPTIONS = Options.of("sim://?size=160x120&fps=5&period=20&pallets=3")
SPAN = 0, 1300


@cache
def recording():
    return list(film(OPTIONS))


def fresh_face():
    return recording()[round(OPTIONS.fps * list(discharges(OPTIONS))[1].ideal)]


def painted(frame, name, span=SPAN):
    """As a camera draws it, with a colour bar at the side, and through JPEG."""
    levels = np.rint(np.interp(frame.in_unit(frame.pixels), span, (0, 255))).astype(np.uint8)
    levels[:, -2:] = np.linspace(255, 0, len(levels))[:, None]
    if name.endswith("-hot"):
        bgr = np.dstack([levels if name == "white-hot" else 255 - levels] * 3)
    else:
        bgr = cv2.applyColorMap(levels, getattr(cv2, f"COLORMAP_{name.upper()}"))
    rgb = cv2.imdecode(cv2.imencode(".jpg", bgr)[1], cv2.IMREAD_COLOR_RGB)
    return replace(frame, pixels=rgb, unit="colour", calibration=None)


def profile(palette, span=SPAN):
    return CameraProfile(SourceSettings(source="a.mp4", palette=palette, span_celsius=span))


@pytest.mark.parametrize("name", get_args(PaletteName))
def test_colours_give_nearly_the_red_layer_that_degrees_give(name):
    frame = fresh_face()
    true = measure(frame, aimed(OPTIONS))
    found = measure(profile(name).apply(painted(frame, name)), aimed(OPTIONS))
    assert found.approximate and not true.approximate
    assert found.thickness == pytest.approx(true.thickness, abs=0.02)
    assert found.mean_celsius == pytest.approx(true.mean_celsius, abs=25)


def test_a_picture_of_the_colour_bar_is_a_palette(tmp_path):
    bar = np.linspace(255, 0, 400).round().astype(np.uint8)[:, None].repeat(12, axis=1)
    cv2.imwrite(str(tmp_path / "bar.png"), cv2.applyColorMap(bar, cv2.COLORMAP_TURBO))
    picture = painted(fresh_face(), "turbo")
    by_file, by_name = (profile(p).apply(picture) for p in (str(tmp_path / "bar.png"), "turbo"))
    assert np.abs(by_file.pixels.astype(int) - by_name.pixels).mean() < 1
    assert likeliest_palette(picture.pixels) == "turbo"


@pytest.mark.parametrize(
    ("stated", "true"), [("jet", "inferno"), ("white-hot", "inferno"), ("inferno", "white-hot")]
)
def test_another_palette_is_refused(stated, true):
    with pytest.raises(InputError, match="do not match the stated palette"):
        profile(stated).apply(painted(fresh_face(), true))


@pytest.mark.parametrize("span", [SPAN, (50, 1000), (200, 800), None])
def test_automatic_gain_is_a_fault_with_no_red_layer_and_a_fixed_span_is_not(span):
    settings, camera = aimed(OPTIONS), profile("inferno", span or SPAN)
    selector = FrameSelector(settings, every_frame=False, replay_folder=False)
    keys = []
    for frame in recording():
        shown = span or np.percentile(frame.in_unit(frame.pixels), [1, 99.7])
        keys.append(selector.see(camera.apply(painted(frame, "inferno", shown))))
    *_, last = filter(None, keys)
    verdict = VerdictBuilder("test", "live", settings, None, 1).verdict(last.frame, last.health)
    assert verdict.health == (HEALTHY if span else AUTOMATIC_GAIN)
    assert (verdict.red_layer is not None) == bool(span)
