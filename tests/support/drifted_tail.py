"""Still faces from a second simulator, which lies beside the test data: as aimed, and drifted."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from sinterwatch.sinter.settings import FaceSettings
from sinterwatch.training.sinter.scores import macro_f1

DATA = Path(os.environ.get("TEST_DATA_DIR", Path(__file__).parents[3] / "shared" / "data"))
TAIL = DATA.parent / "tail" / "tail.py"


def stills(out, site, options):
    """The folder of labelled faces, and the site's corners."""
    command = [sys.executable, TAIL, out, "--stills", "--site", str(site), *options.split()]
    subprocess.run(command, check=True)
    corners = json.loads((out / "site.json").read_text())["corners"]
    return out / "frames", FaceSettings(corners=corners)


def drifted_stills(out, site, pallets):
    """Another day, with a dirtier window and a nudged camera. Odd sites have a lower bed."""
    drift = f"--window 0.9 --nudge 0.01 --bed {0.95 if site % 2 else 1.05}"
    return stills(out, site, f"--run 1 --pallets {pallets} {drift}")[0]


def strict_macro_f1(evaluation):
    """An unfamiliar frame counts as not recognised."""
    unknown = len(evaluation.classes)
    return macro_f1(evaluation.truth, np.where(evaluation.familiar, evaluation.predicted, unknown))
