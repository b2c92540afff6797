"""A first installation from a kit, and what docs/install.md and docs/backup.md promise of it."""

import json
import re
import textwrap

import numpy as np
import pytest

from sinterwatch import __version__
from sinterwatch.simulator.converter import write_heats
from sinterwatch.simulator.faces import write_labelled_faces
from tests.support.daemon import sinterwatch
from tests.support.plant import heat_records
from tests.systemd.machines import plant_machine
from tests.systemd.manual import ROOT, commands, section
from tests.systemd.service import COMMAND, CONFIG, STATE_DIR
from tools.pins import PINS, canonicalize_name

HEATS = iter(heat_records(100))
FRAME = "/srv/faces/normal/face-00001.frame"
PASSWORD = "one-for-the-test"
CREDENTIAL = "/etc/sinterwatch/credentials/mqtt-password"
FOLLOWED_SHARE = f'source = "/mnt/camera"\nat_end = "follow"\nmodel = "{STATE_DIR}/bundles/strand1"'
NFS = "nfs vers=3,nolock,x-systemd.after=nfs-server.service"
# The machine is its own file server. /mnt/camera fails to mount, and /mnt/bof mounts much later.
SHARES = {
    "/etc/exports": "/srv/sim-bof 127.0.0.1(ro,no_subtree_check)\n",
    "/etc/fstab": f"127.0.0.1:/srv/camera /mnt/camera {NFS}\n"
    f"127.0.0.1:/srv/sim-bof /mnt/bof {NFS},nofail,x-systemd.requires=delay.service\n",
    "/etc/systemd/system/delay.service": "[Service]\nType=oneshot\nExecStart=sleep 15\n",
}


def config(camera=FOLLOWED_SHARE, bof_model=f"{STATE_DIR}/bundles/bof"):
    return f"""
state_dir = "{STATE_DIR}"
allow_simulated = true
mqtt.username = "sinterwatch"
bof.model = "{bof_model}"
[cameras.strand1]
{camera}
"""


def new_heats(count):
    return [next(HEATS) for _ in range(count)]


@pytest.fixture(scope="module")
def system():
    return plant_machine()


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    write_labelled_faces(folder / "faces", 5, seed=2)
    write_heats(folder / "heats.csv", 50, 2)
    np.save(
        folder / "counts.npy",
        np.random.default_rng(0).integers(9999, size=(4, 120, 160), dtype="u2"),
    )
    return folder


@pytest.fixture(scope="module")
def files(samples, sim_sinter_bundle, sim_bof_bundle):
    return [*samples.iterdir(), sim_sinter_bundle, sim_bof_bundle, ROOT / "tests/support/gige.py"]


@pytest.fixture(scope="module")
def plant(machine):
    """With a camera, both bundles, and the broker set up as the manual says."""
    machine.run(
        "systemctl enable sinterwatch",
        f"sudo -u sinterwatch mkdir {STATE_DIR}/bundles",
        f"sudo -u sinterwatch cp -r /srv/sim-sinter {STATE_DIR}/bundles/strand1",
        f"sudo -u sinterwatch cp -r /srv/sim-bof {STATE_DIR}/bundles/bof",
        "mkdir /mnt/camera /srv/camera",
    )
    for command in commands("The broker"):
        if command.startswith("sudoedit"):
            machine.write(CREDENTIAL, f"{PASSWORD}\n")
            machine.write(CONFIG, config())
        else:
            machine.run(command, input=f"{PASSWORD}\n" * 2)
    machine.run(
        "mosquitto_passwd -b /etc/mosquitto/sinterwatch.passwords plant another",
        "systemctl reload mosquitto",
    )
    machine.login = "-u plant -P another"
    machine.wait_for_status("broker connected")
    return machine


@pytest.fixture(scope="module")
def power_cut(plant):
    """The last results before a power cut. The machine then boots with network shares."""
    for path, text in (SHARES | {CONFIG: config(bof_model="/mnt/bof")}).items():
        plant.write(path, text)
    plant.run("sync", "echo text > /srv/not-flushed")
    results = plant.send_heats(new_heats(20))
    plant.cut_power()
    plant.boot()
    plant.wait_for_status("broker connected")
    return results


def test_the_kit_has_only_pinned_packages(kit):
    wheels = [wheel.name.split("-")[:2] for wheel in kit.glob("wheels/*")]
    packed = {f"{canonicalize_name(name)}=={version}" for name, version in wheels}
    assert packed - set(PINS.read_text().splitlines()) == {f"sinterwatch=={__version__}"}


def test_the_kit_and_the_release_are_named_by_the_version(kit, machine):
    assert kit.name == f"sinterwatch-{__version__}"
    assert machine.run("readlink /opt/sinterwatch/current") == __version__
    assert machine.run("sinterwatch --version") == f"sinterwatch {__version__}"


def test_the_kit_and_the_release_have_the_manual_with_all_that_it_links_to(kit, machine):
    pages = [*kit.glob("*.md"), *kit.glob("docs/*.md"), *kit.glob("models/*.md")]
    assert {page.name for page in pages} > {page.name for page in ROOT.glob("docs/*.md")}
    linked = {
        (page.parent / target).resolve().relative_to(kit)
        for page in pages
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    }
    assert [path for path in linked if not (kit / path).exists()] == []
    machine.run("cd /opt/sinterwatch/current", f"sudo -u nobody ls {' '.join(map(str, linked))}")


def test_started_means_ready_and_the_status_shows_the_plant(machine):
    enable, status, _check = commands("Start the service")
    machine.run(enable, "curl --fail http://127.0.0.1:8814/ http://127.0.0.1:9814/metrics")
    machine.wait_for_status("broker connected")
    assert re.search(r'Status: "strand1 \w+; active alarms: \d', machine.run(status))


def test_the_daemon_logs_in_to_a_broker_that_refuses_anonymous_clients(plant):
    assert "not authorised" in plant.run("mosquitto_pub -t any -n 2>&1 || true")
    assert plant.send_heats(new_heats(1))
    assert plant.send_frame(FRAME, "/mnt/camera")["quality"] == "good"


def test_commands_find_the_installed_config_and_password(plant):
    assert re.search(
        rf"ok +config: {CONFIG}.*ok +broker", plant.run(commands("Start the service")[-1]), re.S
    )


def test_a_password_that_only_root_can_read_arrives_as_a_credential(plant):
    plant.run(f"chmod 600 {CREDENTIAL}", "systemctl restart sinterwatch")
    try:
        plant.wait_for_status("broker connected")
    finally:
        plant.run(f"chmod 640 {CREDENTIAL}")


def test_a_reload_refuses_a_bad_config_and_applies_a_good_one(plant):
    daemon = plant.unit("MainPID")
    plant.reload(config(f"{FOLLOWED_SHARE}\nmisspelt = 1"))
    plant.wait_for_status("reload refused")
    assert "misspelt" in plant.unit("StatusText")
    assert plant.send_heats(new_heats(1))

    plant.run("mkdir /srv/other")
    plant.reload(config(FOLLOWED_SHARE.replace("/mnt/camera", "/srv/other")))
    assert plant.send_frame(FRAME, "/srv/other")["quality"] == "good"
    assert "reload refused" not in plant.unit("StatusText")
    assert (plant.unit("ActiveState"), plant.unit("MainPID")) == ("active", daemon)


def test_the_watchdog_restarts_a_frozen_daemon_and_only_that(plant):
    daemon = plant.unit("MainPID")
    plant.run("sleep 65")
    assert (plant.unit("MainPID"), plant.unit("NRestarts")) == (daemon, "0")

    plant.run(f"kill -STOP {daemon}", "sleep 60")
    plant.wait_for("systemctl show -p NRestarts sinterwatch | grep -q =1")
    plant.run("journalctl --unit sinterwatch --grep 'Watchdog timeout'")
    assert plant.send_heats(new_heats(1))


def test_a_gige_camera_works_in_the_sandbox(plant):
    python = "/opt/sinterwatch/current/bin/python"
    camera = f"sleep infinity | {python} /opt/tests/support/gige.py /srv/counts.npy 2"
    plant.run("install -D /srv/gige.py /opt/tests/support/gige.py")
    plant.run(f"systemd-run --unit camera sh -c '{camera}'")
    try:
        plant.reload(config('source = "gige://127.0.0.1"\ncalibration = "uncalibrated"'))
        plant.wait_for_frames()
    finally:
        plant.reload(config())
        plant.run("systemctl stop camera")
    assert int(plant.run("cat /proc/sys/net/core/rmem_max")) >= 4 * 2**20


def test_a_capture_device_may_be_plugged_in_after_the_start(plant):
    plant.run("test ! -e /dev/video0")
    plant.reload(config('source = "/dev/video0"'))
    try:
        plant.wait_for("journalctl --unit sinterwatch --grep '/dev/video0.*plugged in'")
        plant.run("modprobe vivid node_types=1 input_types=0 num_inputs=1")  # a virtual webcam
        plant.wait_for_frames()
    finally:
        plant.reload(config())


def test_a_backup_of_the_running_daemon_can_be_restored(plant):
    daemon, before = plant.unit("MainPID"), plant.stored_results()
    plant.run(*commands("Back up", "backup"))
    assert plant.unit("MainPID") == daemon
    plant.send_heats(new_heats(1))

    plant.run(f"rm -r {STATE_DIR}/bundles", *commands("Restore", "backup"))
    assert plant.stored_results() == before != []
    assert plant.send_heats(new_heats(1))[0]["model"] == before[0]["model"]
    assert plant.send_frame(FRAME, "/mnt/camera")["quality"] == "good"


def test_the_nightly_backup_works_after_a_restore(plant):
    nightly = "Back up every night"
    units = re.findall(r"`(/etc/\S+)`.*?```ini\n(.*?)```", section(nightly, "backup"), re.S)
    for path, text in units:
        plant.write(path, textwrap.dedent(text))
    plant.run(*commands(nightly, "backup"))
    copy = "sqlite3 /mnt/backup/sinterwatch/state/journal.sqlite3 'SELECT count(*) FROM heats'"
    assert int(plant.run(copy)) == len(plant.stored_results())
    assert plant.unit("ActiveState", "sinterwatch-backup.timer") == "active"


def test_a_power_cut_loses_nothing_that_was_published(plant, power_cut):
    assert plant.run("cat /srv/not-flushed || true") == "", "the cut lost no write at all"
    assert plant.query("PRAGMA integrity_check") == ["ok"]
    assert plant.stored_results()[-len(power_cut) :] == power_cut


def test_the_service_waits_for_a_slow_share(plant, power_cut):
    mounted = plant.unit("ActiveEnterTimestampMonotonic", "mnt-bof.mount")
    assert 0 < int(mounted) < int(plant.unit("ExecMainStartTimestampMonotonic"))
    assert plant.send_heats(new_heats(1))[0]["model"] == power_cut[0]["model"]


def test_the_service_starts_without_an_absent_share_and_uses_it_later(plant, power_cut):
    assert plant.unit("ActiveState", "mnt-camera.mount") == "failed"
    plant.run("exportfs 127.0.0.1:/srv/camera", "systemctl start mnt-camera.mount")
    assert plant.send_frame(FRAME, "/srv/camera")["quality"] == "good"


@pytest.mark.parametrize(("bundle", "sample"), [("sim-sinter", "faces"), ("sim-bof", "heats.csv")])
def test_a_bundle_answers_alike_on_another_processor(machine, bundle_dir, samples, bundle, sample):
    machine.run("! grep -q avx /proc/cpuinfo || exit 1")
    here = sinterwatch("classify", bundle_dir / bundle, samples / sample, "--json").stdout
    there = machine.run(f"{COMMAND} classify /srv/{bundle} /srv/{sample} --json")
    answers = [list(map(json.loads, text.splitlines())) for text in (here, there)]
    assert len(answers[0]) >= 5
    for ours, theirs in zip(*answers, strict=True):
        assert theirs["probabilities"] == pytest.approx(ours["probabilities"], abs=1e-3)
        for key in ("model", "state", "quality", "expected_error_celsius"):
            assert theirs.get(key) == pytest.approx(ours.get(key), abs=0.1)


def test_an_invalid_config_stops_the_service_without_a_restart_loop(plant):
    plant.write(CONFIG, "misspelt = 1\n")
    plant.run("systemctl restart sinterwatch || true", "sleep 10")
    assert (plant.unit("ActiveState"), plant.unit("ExecMainStatus")) == ("failed", "2")
    plant.run("journalctl --boot --unit sinterwatch --grep misspelt")
