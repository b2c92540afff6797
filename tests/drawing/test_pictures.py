import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sinterwatch.drawing.pictures import CARD_SIZE, annotated_jpeg, face_picture, whole_picture
from sinterwatch.drawing.thermal import PALETTE, scale_for
from sinterwatch.frames.frame import Frame
from sinterwatch.messages.envelope import utc_now
from sinterwatch.messages.sinter import Verdict
from sinterwatch.sinter.redlayer import measure
from sinterwatch.sinter.settings import FaceSettings, WatchSettings
from tests.support.page import SENDER


def bed(layer_celsius=900):
    """Its red layer lies from 0.6 to 0.9 of the way down."""
    pixels = np.full((100, 500), 150, np.float32)
    pixels[60:90] = layer_celsius
    return Frame(pixels, "celsius", utc_now())


@pytest.mark.parametrize("celsius", [400, 600, 1000])
def test_a_temperature_has_the_colour_that_the_scale_shows_for_it(celsius):
    frame = bed(celsius)
    on_scale = PALETTE[round(255 * scale_for(frame).position(celsius))]
    assert whole_picture(frame, (500, 100))[75, 250].tolist() == on_scale.tolist()
    assert scale_for(frame) == scale_for(bed())


def test_the_red_layer_is_drawn_where_it_is():
    layer = measure(bed(), WatchSettings())
    picture = face_picture(bed(), (1000, 200), FaceSettings(), layer)
    white = np.flatnonzero(picture[:, 500].min(axis=1) > 240)
    assert {round(row / 200, 1) for row in white} == {0.6, 0.9}


def test_unequal_zones_are_drawn_where_they_were_measured():
    frame, edges = bed(), (0, 1, 4)
    frame.pixels[:, 125:] = 150
    layer = measure(frame, WatchSettings(red_layer={"zone_edges": edges}))
    picture = face_picture(frame, (1000, 200), FaceSettings(), layer, edges)
    white = np.flatnonzero((picture.min(axis=2) > 240).any(axis=0))
    assert (white.min(), white.max()) == pytest.approx((15, 235), abs=2)


def test_a_colour_picture_keeps_its_colours():
    red = Frame(np.full((30, 40, 3), (200, 0, 0), np.uint8), "colour", utc_now())
    assert whole_picture(red, (40, 30))[5, 5].tolist() == [0, 0, 200]


@given(
    shape=st.tuples(st.integers(1, 300), st.integers(1, 300)),
    unit=st.sampled_from(["celsius", "counts"]),
    level=st.sampled_from([-40, 0, 21.5, 900, 65535]),
    spot=st.sampled_from([0, 2000, np.nan, np.inf]),
    aspect=st.sampled_from([None, 0.1, 20]),
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_frame_can_be_annotated(shape, unit, level, spot, aspect):
    pixels = np.full(shape, level, np.float32)
    pixels[0, 0] = spot
    verdict = Verdict(camera="strand1", quality="good", state="недопек " * 30, **SENDER)
    jpeg = annotated_jpeg(Frame(pixels, unit, utc_now()), verdict, FaceSettings(aspect=aspect))
    assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape[1::-1] == CARD_SIZE
