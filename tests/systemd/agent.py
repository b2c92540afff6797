"""Runs inside the virtual machine: one script per line in, one answer per line out."""

import json
import os
import subprocess

port = os.open("/dev/virtio-ports/agent", os.O_RDWR)
requests, answers = os.fdopen(port), os.fdopen(os.dup(port), "w")
for line in requests:
    script, text = json.loads(line)
    command = ["bash", "-eu", "-o", "pipefail", "-c", script]
    done = subprocess.run(command, input=text, capture_output=True, text=True, errors="replace")
    print(json.dumps([done.returncode, done.stdout, done.stderr]), file=answers, flush=True)
