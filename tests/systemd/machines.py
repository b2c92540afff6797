"""The machines of docs/install.md: a connected one that packs kits, and the plant's."""

import shutil
import tempfile
from pathlib import Path

from sinterwatch.training.sinter.weights import weights_file
from tests.systemd.debian import SUITE, bootstrap, cached, call, chroot
from tests.systemd.manual import ROOT, commands, debian_packages

# Not the cloud kernel, which has no video drivers.
SYSTEM = ["linux-image-amd64", "initramfs-tools", "systemd-sysv", "udev", "dbus", "sudo"]
TEST_TOOLS = ["curl", "mosquitto-clients", "nfs-kernel-server", "sqlite3"]
SMALL_INITRD = (
    '--essential-hook=cd "$1" && mkdir -p etc/initramfs-tools/conf.d'
    " usr/share/initramfs-tools/modules.d"
    " && echo MODULES=list > etc/initramfs-tools/conf.d/vm"
    " && printf '%s\\n' virtio_pci virtio_blk ext4 > usr/share/initramfs-tools/modules.d/vm"
)
FIRST_RELEASE = "db0fdd6"
FIRST_RELEASE_SETUP = """
cd /srv
sinterwatch simulate faces faces --count 60 --size 320x240
sinterwatch simulate heats heats.csv --count 400
sinterwatch train sinter faces --out bundles/strand1
sinterwatch train bof heats.csv --out bundles/bof --id heat_id --actual end_temp \\
    --target target_temp
chmod -R a+rX bundles
mkdir camera
cat > /etc/sinterwatch/sinterwatch.toml <<CONFIG
state_dir = "/var/lib/sinterwatch"
allow_simulated = true
bof.model = "/srv/bundles/bof"
cameras.strand1 = { source = "/srv/camera", at_end = "follow", model = "/srv/bundles/strand1" }
CONFIG
"""


def connected_machine():
    """Debian's own Python is there for release 0.1.0."""
    packages = [*debian_packages("Python", "From a clone", "With a GigE camera"), "python3-venv"]

    def build(tree):
        bootstrap(tree, packages)
        shutil.copy(shutil.which("micromamba"), tree / "usr/local/bin")
        chroot(tree, python_steps(), online=True)

    return cached("connected", (SUITE, packages, python_steps()), build)


def plant_machine():
    """It has only the libraries that the manual lists for a closed network."""
    packages = SYSTEM + TEST_TOOLS + debian_packages("Python", "On a closed network")

    def build(tree):
        bootstrap(tree, [*packages, "python3-venv"], SMALL_INITRD)
        call("cp", "--archive", connected / "opt/python3.14", tree / "opt")
        chroot(tree, python_steps(first=1))

    connected = connected_machine()
    return cached("plant", (connected.name, packages, SMALL_INITRD), build)


def python_steps(first=0):
    lines = [line for line in commands("Python")[first:] if "apt-get" not in line]
    return "\n".join(line.removeprefix("sudo ") for line in lines)


def pack(source, folder, command):
    """Run a `deploy/pack` command of the clone `source`, in `folder`."""
    shutil.copyfile(weights_file(), weights := folder / "weights")
    script = f"cd /mnt/out && SINTERWATCH_WEIGHTS=$PWD/weights /mnt/source/{command}"
    mounts = {"/mnt/source": source, "/mnt/out": folder}
    chroot(connected_machine(), script, mounts=mounts, online=True)
    weights.unlink()


def install_kit(tree, kit_folder):
    """Emulated, this would take ten times as long, so it runs in a chroot with no network."""
    script = f"cd /mnt/kit && {commands('On a closed network')[-1]}"
    chroot(tree, script, mounts={"/mnt/kit": kit_folder})


def plant_machine_with_first_release():
    """Release 0.1.0, from its own kit and installer, with bundles that it trained itself."""

    def build(tree):
        with tempfile.TemporaryDirectory() as scratch:
            source, out = Path(scratch, "source"), Path(scratch)
            call("git", "clone", "--quiet", "--no-checkout", ROOT, source)
            call("git", "-C", source, "checkout", "--quiet", FIRST_RELEASE)
            pack(source, out, "deploy/pack kit")
            call("cp", "--archive", plant, tree)
            chroot(tree, "bash /mnt/kit/install", mounts={"/mnt/kit": out / "kit"})
        chroot(tree, FIRST_RELEASE_SETUP)

    plant = plant_machine()
    return cached("first-release", (plant.name, FIRST_RELEASE, FIRST_RELEASE_SETUP), build)
