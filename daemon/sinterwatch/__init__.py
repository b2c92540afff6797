"""Watches a sinter machine's tail and a BOF's heats, and publishes what it sees."""

import os

__version__ = "0.2.0"

# These libraries report usage to their makers unless told not to before they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
