import numpy as np
import pytest

from sinterwatch.sinter.redlayer import measure
from sinterwatch.sinter.settings import WatchSettings
from tests.support.strand import aimed, picture, site, watch


def bed():
    """A layer at 900 °C from 0.125 to 0.375 of the bed above the grate."""
    pixels = np.full((192, 720), 300, np.float32)
    pixels[120:168] = 900
    return pixels


def test_an_even_layer():
    layer = measure(picture(bed()), WatchSettings())
    assert (layer.thickness, layer.height, layer.evenness) == (0.25, 0.25, 1)
    assert layer.peak_celsius == 900
    assert layer.mean_celsius == pytest.approx(900, abs=15)
    assert [zone.thickness for zone in layer.zones] == [0.25] * 5


def test_a_cold_lane_shows_in_its_zone():
    pixels = bed()
    pixels[:, 140:292] = 300
    layer = measure(picture(pixels), WatchSettings())
    lane = layer.zones[1]
    assert (lane.thickness, lane.height, lane.mean_celsius, lane.peak_celsius) == (
        0,
        None,
        None,
        300,
    )
    assert layer.evenness == 0
    assert layer.thickness == pytest.approx(0.2, abs=0.01)


def test_threshold_and_zones_are_settings():
    settings = WatchSettings(red_layer={"threshold_celsius": 950, "zones": 7})
    layer = measure(picture(bed()), settings)
    assert (layer.thickness, layer.height, layer.evenness, len(layer.zones)) == (0, None, 1, 7)


def test_counts_are_not_measured_as_degrees():
    assert measure(picture(bed().astype(np.uint16), "counts"), WatchSettings()) is None


def test_key_frames_seen_at_an_angle_give_the_true_thickness():
    options = site("pallets=6&states=under,normal,over&corners=.2,.2,.9,.35,.85,.55,.1,.6")
    errors = [error for error, _ in watch(options).thickness_errors(aimed(options))]
    assert len(errors) == 6
    assert max(errors) < 0.02


def test_a_simulated_cold_lane_is_uneven_and_other_faces_are_not():
    options = site("pallets=6&states=normal,over,under&faults=lane:55")
    evenness = [measure(s.frame, aimed(options)).evenness for s in watch(options).keys]
    assert min(evenness[:3]) > 0.6
    assert max(evenness[3], evenness[5]) < 0.5


def test_zones_may_follow_the_feed_gates_and_be_given_in_millimetres():
    pixels = bed()
    pixels[:, :112] = 300
    red_layer = {"zone_edges": [0, 600, 2000, 4000], "bed_height_mm": 800}
    layer = measure(picture(pixels), WatchSettings(red_layer=red_layer))
    assert [zone.thickness_mm for zone in layer.zones] == pytest.approx([0, 200, 200], abs=4)
    assert (layer.height_mm, layer.zones[0].height_mm) == (200, None)
    for edges in ([600, 2000], [0, 2, 1], [0, 0], [0, 1, 1000]):
        with pytest.raises(ValueError, match="must rise from 0"):
            WatchSettings(red_layer={"zone_edges": edges})
