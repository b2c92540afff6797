"""A virtual machine under QEMU's software emulation, with no network."""

import json
import shlex
import shutil
import subprocess
from pathlib import Path

from tests.systemd.debian import call

AGENT_UNIT = r"""
[Unit]
Requires=dev-virtio\x2dports-agent.device
After=dev-virtio\x2dports-agent.device
[Service]
ExecStart=python3 /opt/agent.py
"""
QEMU = [
    *("qemu-system-x86_64", "-accel", "tcg", "-smp", "1", "-m", "3G"),
    *("-nodefaults", "-display", "none", "-nic", "none", "-no-reboot"),
    # No AVX, unlike the processor that trains. With `max`, QEMU 7.2 gets AVX2 gathers wrong.
    *("-cpu", "Nehalem"),
    # The guest's clock counts instructions, so a slow or busy host causes no timeouts in the guest.
    *("-icount", "shift=0"),
    *("-append", "root=/dev/vda rw console=ttyS0 quiet mitigations=off cryptomgr.notests panic=-1"),
    *("-device", "virtio-serial", "-chardev", "stdio,id=agent"),
    *("-device", "virtserialport,chardev=agent,name=agent"),
]


class VirtualMachine:
    def __init__(self, tree):
        """Turn a system in a folder into a disk beside it. The folder is deleted."""
        self._folder = tree.parent
        shutil.copy(Path(__file__).with_name("agent.py"), tree / "opt")
        (tree / "etc/systemd/system/agent.service").write_text(AGENT_UNIT)
        (tree / "etc/systemd/system/multi-user.target.wants/agent.service").symlink_to(
            "../agent.service"
        )
        (tree / "etc/hostname").write_text("plant\n")
        (tree / "etc/hosts").write_text("127.0.0.1 localhost plant\n")
        (tree / "etc/resolv.conf").write_text("")
        for name in ("vmlinuz", "initrd.img"):
            shutil.copy(tree / name, self._folder)
        call("mke2fs", "-q", "-t", "ext4", "-d", tree, self._folder / "disk", "20G")
        shutil.rmtree(tree)

    def boot(self):
        files = ["-kernel", "vmlinuz", "-initrd", "initrd.img", "-serial", "file:console.log"]
        files += ["-drive", "file=disk,format=raw,if=virtio"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._qemu = subprocess.Popen([*QEMU, *files], cwd=self._folder, **pipes)
        self.run("systemctl is-system-running --wait || true")

    @property
    def running(self):
        return self._qemu.poll() is None

    def cut_power(self):
        """All that the guest has not written to its disk is lost."""
        with self._qemu:
            self._qemu.kill()

    def run(self, *commands, input=""):
        """Run shell commands as root, and return their output. Each must succeed."""
        script = "\n".join(commands)
        print(json.dumps([script, input]), file=self._qemu.stdin, flush=True)
        answer = self._qemu.stdout.readline()
        assert answer, f"the machine has stopped:\n{(self._folder / 'console.log').read_text()}"
        status, output, errors = json.loads(answer)
        assert status == 0, f"{script}\nexited with {status}:\n{output}{errors}"
        return output.strip()

    def wait_for(self, condition, seconds=60):
        """Repeat a shell command until it succeeds. The seconds are the guest's."""
        loop = f"until {condition}; do sleep 1; done"
        self.run(f"timeout {seconds} bash -c {shlex.quote(loop)}")

    def write(self, path, text):
        self.run(f"mkdir -p {Path(path).parent}", f"cat > {path}", input=text)
