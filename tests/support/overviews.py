"""An overview of a plant in which everything is known."""

from dataclasses import replace
from datetime import timedelta

from sinterwatch.messages.bof import Drift
from sinterwatch.messages.envelope import utc_now
from sinterwatch.messages.sinter import StrandSignal
from sinterwatch.overview import Accuracy, BofOverview, CameraOverview, ModelInfo, Overview
from sinterwatch.signals.state import SignalState
from sinterwatch.sinter.health import health_of
from sinterwatch.sinter.redlayer import with_millimetres
from sinterwatch.sinter.settings import FaceSettings
from tests.support.alarms import CLASSES, ControlRoom, heat_result, red_layer, verdict


def a_verdict(**fields):
    usual = {
        "probabilities": {"normal": 0.2, "over": 0.1, "under": 0.7},
        "valid_until": utc_now() + timedelta(hours=1),
        "discharge_period_seconds": 41,
    }
    return verdict("u", with_millimetres(red_layer(0.5), 700), **usual | fields)


def a_plant(**of_the_camera):
    """Everything is known, so every metric has a value."""
    (room := ControlRoom()).pallets("uuuuu")
    camera = CameraOverview(
        origin="live",
        face=FaceSettings(),
        normal="normal",
        model=ModelInfo("m1", CLASSES, simulated=False),
        health=health_of("ok"),
        strand=StrandSignal(running=True, speed=2.1),
        verdict=a_verdict(),
        key_frame=None,
        key_verdict=a_verdict(),
        preview=None,
        frames_taken=900,
        frames_dropped=3,
        frames_unreadable=0,
        reconnections=1,
        signals={"feo": SignalState(8.5, unit="%", sampled=utc_now(), is_laboratory=True)},
    )
    accuracy = Accuracy(60, 0.5, {"too_cold": 0.15}, {"too_cold": 0.2})
    latest = {"A": heat_result(1, cold=0.7, correction_celsius=-9)}
    drift = {"A": Drift(-12, 1.1, 0.04, ["grade X"])}
    return Overview(
        time=utc_now(),
        instance="test",
        cameras={"strand1": replace(camera, **of_the_camera)},
        bof=BofOverview(ModelInfo("b1", (), False), latest, accuracy, drift),
        alarms=room.system.alarms(),
        broker_connected=True,
        outbox_depth=4,
        journal_writable=True,
        disk_free_bytes=10**10,
        workers={"dispatcher": True},
    )
