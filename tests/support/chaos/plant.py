"""A plant that sends heats and frame files to the real daemon, and keeps account of them."""

import os
import time
import uuid
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np

from sinterwatch.config.sections import CameraSettings
from sinterwatch.frames.formats.stored import encode
from sinterwatch.journal.database import open_for_reading
from sinterwatch.simulator.faces import labelled_faces
from sinterwatch.simulator.options import Options
from sinterwatch.sinter.verdicts import VerdictBuilder
from tests.support.broker import WAIT_SECONDS, Broker, wait_until
from tests.support.chaos.account import Account
from tests.support.daemon import Daemon
from tests.support.plant import EVENTS, HEATS, REJECTED, RESULTS, STATE, bof_section, heat_records

STRAND, MARK = "sinterwatch/sinter/strand1/strand", "chaos/mark"
CONFIG = """
journal.reserve_megabytes = 0
archive = {{ max_frames = 20, min_free_gigabytes = 0 }}
alarms.low_disk_megabytes = 0
{bof}
[cameras.strand1]
source = "{folder}"
at_end = "follow"
model = "{model}"
allow_simulated = true
alarms = {{ window = 3, raise_votes = 2, clear_votes = 2 }}
"""


def clear_faces(bundle):
    """Faces that the model is sure of, so that a wrong state is never the model's own mistake."""
    camera = CameraSettings(source="sim://")
    model = camera.load_model(bundle)
    aimed = camera.model_copy(update={"face": model.face})
    builder = VerdictBuilder("chaos", "simulated", aimed, model, camera.verdict_seconds)
    faces = {"normal": [], "under": []}
    for frame, state, _ in labelled_faces(100, 3, Options.of("sim://?size=320x240")):
        if state in faces and len(faces[state]) < 3:
            verdict = builder.verdict(frame)
            even = verdict.red_layer.evenness > 0.7
            if verdict.state == state and verdict.confidence > 0.9 and even:
                faces[state].append(frame)
        if all(len(each) == 3 for each in faces.values()):
            return faces
    raise AssertionError("the model is sure of too few faces")


class Plant:
    def __init__(self, folder, chance, sinter_bundle, bof_bundle):
        self.chance, self.account = chance, Account()
        self.share = folder / "share"
        self.share.mkdir(parents=True)
        self._faces = clear_faces(sinter_bundle)
        self._records = heat_records(200)
        self._noise = np.random.default_rng(chance.getrandbits(32))
        self._read = 0  # of what the listener has heard
        self.config = CONFIG.format(
            bof=bof_section(bof_bundle), folder=self.share, model=sinter_bundle
        )
        self.broker = Broker(folder / "broker").start()
        self.listener = self.broker.subscriber()
        self.daemon = Daemon(folder / "daemon", self.config, self.broker.port)

    def close(self):
        self.daemon.kill()
        self.broker.close()

    def send_heats(self, count):
        """One bad record comes with them. Returns once the broker has them all."""
        account = self.account
        for _ in range(count):
            account.heats.add(heat := f"heat-{len(account.heats)}")
            record = self.chance.choice(self._records) | {"heat_id": heat}
            self.listener.publish(HEATS, record | {"time": datetime.now(UTC).isoformat()})
        account.bad_records.add(heat := f"bad-{len(account.bad_records)}")
        self.listener.publish(HEATS, {"heat_id": heat}).wait_for_publish(WAIT_SECONDS)

    def write_pallet(self):
        account, burn = self.account, self.account.burns[-1]
        name = f"pallet-{len(account.files):05}.frame"
        account.files[name] = {"unknown" if account.stopped else burn}
        account.in_a_row += not account.stopped
        self._write(name, burn, datetime.now(UTC))

    def write_old_pallet(self):
        """Its burn is the other one, so that it shows if it is taken for the present."""
        name = f"old-{len(self.account.old_files):05}.frame"
        self.account.old_files.add(name)
        burn = "normal" if self.account.burns[-1] == "under" else "under"
        self._write(name, burn, datetime.now(UTC) - timedelta(hours=self.chance.uniform(1, 99)))

    def journal(self, sql):
        with closing(open_for_reading(self.daemon.state_dir)) as database:
            return database.execute(sql).fetchall()

    def told(self, topic, **fields):
        self._listen()
        bodies = self.account.told[topic].values()
        return [body for body in bodies if fields.items() <= body.items()]

    def retained(self):
        """The broker sends what it retains at each subscription. A mark shows where that ends."""
        wait_until(self.listener.client.is_connected)
        start, mark = len(self.listener.heard), {"mark": uuid.uuid4().hex}
        self.listener.client.subscribe("#", qos=1)
        self.listener.publish(MARK, mark)
        wait_until(lambda: any(heard.body == mark for heard in self.listener.heard[start:]))
        return {heard.topic: heard.body for heard in self.listener.heard[start:] if heard.retained}

    def problems(self):
        """Wait until all that was sent has its answer, and give what is then wrong."""
        deadline = time.monotonic() + WAIT_SECONDS
        while missing := self._missing():
            if time.monotonic() > deadline or self.daemon.process.poll() is not None:
                return missing
            time.sleep(0.1)
        return list(self.account.wrong(self.journal))

    def _missing(self):
        self._listen()
        if unanswered := list(self.account.unanswered()):  # cheaper than all the rest
            return unanswered
        retained = self.retained()
        self._listen()
        return list(self.account.missing(self.journal, retained))

    def _listen(self):
        for heard in self.listener.heard[self._read :]:
            self._read += 1
            if heard.topic in (STATE, RESULTS, REJECTED, EVENTS) and not heard.retained:
                self.account.hear(heard.topic, heard.body)

    def _write(self, name, burn, taken):
        face = self.chance.choice(self._faces[burn])
        # Like pictures would be a frozen camera.
        pixels = face.pixels + self._noise.integers(0, 8, face.pixels.shape, face.pixels.dtype)
        (self.share / name).write_bytes(encode(replace(face, pixels=pixels, time=taken)))
        os.utime(self.share / name, (taken.timestamp(),) * 2)
