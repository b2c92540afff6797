"""Debian systems in folders, built from this machine's own package sources."""

import ast
import hashlib
import os
import shutil
import ssl
import subprocess
import sys
from pathlib import Path

SUITE = "trixie"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sinterwatch-systemd"
PATH = "/usr/local/bin:/usr/sbin:/usr/bin"


def call(*command, **options):
    command = list(map(str, command))
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def cached(name, recipe, build):
    """The folder that `build` fills. It is built again only when `recipe` changes."""
    folder = CACHE / f"{name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]}"
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        for outdated in CACHE.glob(f"{name}-*"):
            shutil.rmtree(outdated)
        build(unfinished := CACHE / f"{name}-unfinished")
        unfinished.rename(folder)
    return folder


def bootstrap(tree, packages, *options):
    """A minimal system with these packages, and none that they only recommend."""
    mirror = call("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()[0]
    groups = ["http", "https", "Check-Date", "Check-Valid-Until"]
    settings = call("apt-config", "dump", "--no-empty", *(f"Acquire::{name}" for name in groups))
    options += tuple(f"--aptopt={line}" for line in settings.splitlines())
    mmdebstrap = ["unshare", "--mount", "mmdebstrap", "--variant=apt", "--dpkgopt=force-unsafe-io"]
    call(*mmdebstrap, f"--include={','.join(packages)}", *options, SUITE, tree, mirror)


def chroot(tree, script, *, mounts=None, online=False):
    """Run a script in the tree. `mounts` maps a folder in the tree to one of ours.

    The mounts exist only in the script's own namespace, so it is always safe to delete the tree.
    """
    steps = [f"mount -t proc proc '{tree}/proc'"]
    for inside, source in (mounts or {}).items():
        steps.append(f"mount --mkdir --bind '{source}' '{tree}{inside}'")
    steps.append(f"exec chroot '{tree}' bash -euc \"$0\"")
    env = {"PATH": PATH, "HOME": "/root", "LANG": "C.UTF-8"}
    env |= _pip_access(tree) if online else {}
    unshare = ["unshare", "--mount", *([] if online else ["--net"])]
    return call(*unshare, "sh", "-ec", "\n".join(steps), script, env=env)


def _pip_access(tree):
    """Give the tree this machine's way to a package index. Returns the variables for that."""
    lines = call(sys.executable, "-m", "pip", "config", "list").splitlines()
    pip = {
        key.rpartition(".")[2]: ast.literal_eval(value)
        for key, value in (line.split("=", 1) for line in reversed(lines))
    }
    for name in ("hosts", "resolv.conf"):
        shutil.copyfile(f"/etc/{name}", tree / "etc" / name)
    shutil.copyfile(pip.get("cert") or ssl.get_default_verify_paths().cafile, tree / "etc/pip.pem")
    env = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}
    for key in {"index-url", "trusted-host", "proxy", "default-timeout"} & set(pip):
        env[f"PIP_{key.upper().replace('-', '_')}"] = pip[key]
    return env | dict.fromkeys(("PIP_CERT", "MAMBA_SSL_VERIFY"), "/etc/pip.pem")
