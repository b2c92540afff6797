"""From a real RTSP server and Aravis's fake GigE camera, through the daemon, to MQTT."""

import json
import signal
import time
from datetime import datetime

import numpy as np
import psutil
import pytest

from sinterwatch.frames.files import read_frame
from sinterwatch.simulator.scene import CALIBRATION, DEFAULT_FACE
from tests.support.broker import free_port, wait_until
from tests.support.daemon import sinterwatch
from tests.support.gige import SERIAL, GigeCamera, isolated, simulated_counts, why_no_gige
from tests.support.plant import HEATS, RESULTS, bof_section, heat_records
from tests.support.rtsp import PASSWORD, RtspCamera, why_no_rtsp

FAULT_SECONDS = 10
CALIBRATED = f"calibration = {{ scale = {CALIBRATION.scale}, offset = {CALIBRATION.offset} }}"


@pytest.fixture
def rtsp_camera():
    if reason := why_no_rtsp():
        pytest.skip(reason)
    with RtspCamera(free_port()) as camera:
        yield camera


def after(heard, moment, camera="tail", **fields):
    def later(verdict):
        return datetime.fromisoformat(verdict["time"]).timestamp() > moment

    return heard.wait_for(f"sinterwatch/sinter/{camera}/state", later, **fields)[0]


def holdings(daemon):
    process = psutil.Process(daemon.process.pid)
    return np.array([process.num_threads(), process.num_fds(), len(process.children())])


def megabytes(daemon):
    return psutil.Process(daemon.process.pid).memory_info().rss / 1e6


def break_and_mend(camera, broker, start_daemon, settings="", bof=None):
    """Kill and restart the camera, then freeze and thaw it, while the other streams carry on."""
    heard = broker.subscriber()
    daemon = start_daemon(f"""
        {bof_section(bof) if bof else ""}
        [cameras.tail]
        source = "{camera.source}"
        select = "every-frame"
        {settings}
        [cameras.other]
        source = "sim://?size=128x96&fps=2"
        select = "every-frame"
    """)
    first = after(heard, 0, quality="no_model")
    before, memory = holdings(daemon), megabytes(daemon)
    troubles = [(camera.kill, camera.start), (camera.freeze, camera.thaw)]
    for (harm, mend), heat in zip(troubles, heat_records(2), strict=True):
        harmed = time.time()
        harm()
        fault = after(heard, harmed, quality="camera_fault")
        assert (fault["state"], fault["health"]["condition"]) == ("unknown", "no_frames")
        assert datetime.fromisoformat(fault["time"]).timestamp() - harmed < FAULT_SECONDS
        after(heard, time.time(), camera="other", quality="no_model")
        if bof:
            broker.publish(HEATS, heat)
            heard.wait_for(RESULTS, heat_id=heat["heat_id"])
        mended = time.time()
        mend()
        after(heard, mended, quality="no_model")
    wait_until(lambda: (holdings(daemon) <= before).all(), what=lambda: (before, holdings(daemon)))
    assert megabytes(daemon) < memory + 20
    assert heard.bodies("sinterwatch/sinter/other/state", quality="camera_fault") == []
    assert daemon.metric("sinterwatch_camera_reconnections_total", camera="tail") >= 2
    assert daemon.metric("sinterwatch_camera_reconnections_total", camera="other") == 0
    return first, daemon, heard


def test_rtsp_is_killed_and_frozen_and_its_password_shows_nowhere(
    rtsp_camera, broker, start_daemon, sim_bof_bundle
):
    first, daemon, heard = break_and_mend(rtsp_camera, broker, start_daemon, bof=sim_bof_bundle)
    assert first["origin"] == "live"
    children = psutil.Process(daemon.process.pid).children()
    shown = [daemon.metrics_text(), heard.heard, [(c.cmdline(), c.environ()) for c in children]]
    assert daemon.stop() == 0
    shown += [daemon.log, (daemon.state_dir / "journal.sqlite3").read_bytes()]
    assert "rtsp://127.0.0.1" in daemon.log
    assert PASSWORD[:6] not in str(shown)


def test_probe_takes_a_password_from_a_file_and_never_prints_a_wrong_one(rtsp_camera, tmp_path):
    (tmp_path / "password").write_text(PASSWORD + "\n")
    source = rtsp_camera.source.replace(f":{PASSWORD}", "")
    options = ["--password-file", tmp_path / "password", "--save", tmp_path / "a.frame"]
    assert "160x120" in sinterwatch("probe", source, "--seconds", 0, *options).stdout
    assert read_frame(tmp_path / "a.frame").pixels[10, 10] == pytest.approx([255, 0, 0], abs=30)
    noisy = {"OPENCV_LOG_LEVEL": "DEBUG", "OPENCV_FFMPEG_DEBUG": "1", "OPENCV_VIDEOIO_DEBUG": "1"}
    done = sinterwatch("probe", rtsp_camera.source.replace("Tr0ub", "s3cret"), status=2, env=noisy)
    assert "user and password" in done.stderr
    assert "s3cret" not in done.stdout + done.stderr


@isolated
def test_gige_is_killed_and_frozen(tmp_path, broker, start_daemon):
    with GigeCamera(tmp_path, simulated_counts("sim://?size=160x120", 20), fps=9) as camera:
        break_and_mend(camera, broker, start_daemon, CALIBRATED)


@isolated
def test_a_pallet_over_gige_gives_its_state_and_red_layer(
    tmp_path, broker, start_daemon, sim_sinter_bundle
):
    counts = simulated_counts("sim://?size=320x240&period=12&states=under&doubles=0", 18 * 9)
    heard = broker.subscriber()
    with GigeCamera(tmp_path, counts, fps=9) as camera:
        daemon = start_daemon(f"""
            [cameras.tail]
            source = "{camera.source}"
            face.corners = {json.dumps(DEFAULT_FACE.corners)}
            model = "{sim_sinter_bundle}"
            allow_simulated = true
            {CALIBRATED}
        """)
        verdict = heard.wait_for("sinterwatch/sinter/tail/state", lambda v: v["red_layer"])[0]
        red_layer = verdict["red_layer"]
        assert (verdict["likeliest"], verdict["origin"]) == ("under", "live")
        assert 0.3 < red_layer["thickness"] < 0.65
        assert 900 < red_layer["peak_celsius"] < 1400
        # The daemon hands the camera back as it stops, so the next client need not wait.
        assert daemon.stop() == 0
        sinterwatch("probe", camera.source, "--seconds", 0, "--save", tmp_path / "a.frame")


@isolated
def test_gige_cameras_that_answer_but_show_nothing_new_are_named(tmp_path, broker, start_daemon):
    heard = broker.subscriber()
    with GigeCamera(tmp_path, simulated_counts("sim://?size=160x120", 1), fps=9) as camera:
        section = f'[cameras.tail]\nsource = "{camera.source}"\n{CALIBRATED}\n'
        daemon = start_daemon(section + 'features = ["TriggerMode=On"]\ntimeout_seconds = 1')
        after(heard, 0, quality="camera_fault")
        daemon.wait_for_log("sends no frames")
        time.sleep(2.5)  # for a second try, which must not take the first for another program
        assert "another program" not in daemon.log
        daemon.config.write_text(section + 'features = ["TriggerMode=Off"]')
        daemon.process.send_signal(signal.SIGHUP)
        daemon.wait_for_log('condition="frozen"')


def test_a_capped_socket_buffer_is_pointed_out(monkeypatch):
    if reason := why_no_gige():
        pytest.skip(reason)
    from sinterwatch.frames.sources import gige

    monkeypatch.setattr(gige, "_SOCKET_BUFFER_BYTES", 2**16)
    assert gige.socket_buffer_advice() is None
    monkeypatch.setattr(gige, "_SOCKET_BUFFER_BYTES", 2**30)
    assert "net.core.rmem_max" in gige.socket_buffer_advice()


@isolated
def test_probe_writes_features_in_order_and_shows_the_cameras_own_counts(tmp_path):
    counts = np.random.default_rng(0).integers(1000, 9000, (1, 96, 128), np.uint16)
    counts[:, :24] = 9000
    writes = ["TestRegister=1", "TriggerSoftware", "TestRegister=0x10", "ExposureTimeAbs=250.0"]
    writes.append("GevSCPSPacketSize=8000")
    options = [word for write in writes for word in ("--feature", write)]
    with GigeCamera(tmp_path, counts, fps=20) as camera:
        options += ["--seconds", 0.5, "--json", "--save", tmp_path / "a.frame"]
        fields = json.loads(sinterwatch("probe", camera.source, *options).stdout)
        for write, cause in [
            ("Gian=1", "no feature Gian"),
            ("Width=12O", "not a valid value"),
            ("Width=99999", "maximum"),
        ]:
            assert cause in sinterwatch("probe", camera.source, "--feature", write, status=2).stderr
    assert (fields["unit"], fields["serial"], fields["saturated_share"]) == ("counts", SERIAL, 0.25)
    assert fields["features"].items() >= {"TestRegister": "16", "ExposureTimeAbs": "250"}.items()
    np.testing.assert_array_equal(read_frame(tmp_path / "a.frame").pixels, counts[0])
