"""An archive filled through the real writer."""

from datetime import UTC, datetime, timedelta

import numpy as np

from sinterwatch.archive.store import ArchiveSettings, FrameArchive
from sinterwatch.archive.writer import ArchiveWriter
from sinterwatch.frames.frame import Calibration, Frame
from sinterwatch.labels.store import Labels
from sinterwatch.messages.sinter import Verdict

START = datetime(2027, 3, 1, 6, tzinfo=UTC)


def at(minute):
    return START + timedelta(minutes=minute)


def small_frame(minute, celsius=500):
    counts = np.random.default_rng(int(minute * 60)).normal(10 * celsius, 20, (24, 32))
    return Frame(counts.astype(np.uint16), "celsius", at(minute), 60 * minute, Calibration(0.1))


def verdict_named(name, camera="strand", quality="no_model", origin="live", **fields):
    return Verdict(
        id=name, camera=camera, instance="test", origin=origin, quality=quality, **fields
    )


class Store:
    def __init__(self, state_dir, **settings):
        self.archive = FrameArchive(state_dir)
        self.labels = Labels(state_dir)
        self.dropped = []  # the camera of each
        self.writer = ArchiveWriter(
            self.archive,
            ArchiveSettings(**{"min_free_gigabytes": 0} | settings),
            self.labels.locked,
            self.dropped.append,
        )

    def keep(self, name, frame, **fields):
        self.writer.offer(frame, verdict_named(name, **fields), every_frame=False)
        self.writer.flush()

    def fill(self, minutes):
        """A frame at each minute, named f0, f1 and so on."""
        for minute in minutes:
            self.keep(f"f{minute}", small_frame(minute))
        return self

    def ids(self, camera="strand"):
        return [entry.id for entry in self.archive.entries(camera)]

    def names(self):
        return {frame: label.name for frame, label in self.labels.current().items()}
