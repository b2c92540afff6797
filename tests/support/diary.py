"""A journal as a daemon would have written it over hours, with a clock that moves when told."""

from contextlib import redirect_stdout
from datetime import timedelta
from io import StringIO

from sinterwatch.alarms.system import AlarmSystem
from sinterwatch.cli.main import app
from sinterwatch.config.load import load_config
from sinterwatch.journal.journal import Journal
from sinterwatch.messages.alarms import Command, Event
from sinterwatch.sinter.health import HEALTHY, STARTING, health_of
from tests.support.alarms import PALLET_SECONDS, SENDER, START, heat_result, red_layer, verdict

CAMERA = "strand1"
DAY = START.replace(year=2026)  # in the past, as history is
VALID = timedelta(seconds=180)
CONFIG = """
web.time_zone = "UTC"
journal.reserve_megabytes = 0
[cameras.strand1]
source = "sim://"
face.corners = [[0.1, 0.4], [0.9, 0.4], [0.9, 0.6], [0.1, 0.6]]
"""
ADD_HEAT = """
    INSERT INTO heats (converter, heat_id, time, revision, message, timed, inputs, target)
    VALUES (?, ?, ?, ?, ?, 0, '{}', 1650)
"""


class Diary:
    def __init__(self, folder, config="", origin="live"):
        self.config_file, self.now, self._origin = folder / "sinterwatch.toml", DAY, origin
        self.config_file.write_text(CONFIG + config)
        self.config = config = load_config(self.config_file)
        config.state_dir.mkdir()
        self.journal = Journal(config.state_dir, config.journal)
        self._system, self._stopped = None, False
        camera, bundle = config.cameras[CAMERA], config.current_bundle(CAMERA)
        self._cameras = {CAMERA: camera.monitored(bundle and camera.load_model(bundle))}
        self.start()

    def start(self):
        saved, has_bof = self._system and self._system.snapshot(), bool(self.config.bof)
        self._system = AlarmSystem(self.config.alarms, self._cameras, has_bof, saved, self.now)
        self._health = STARTING
        self._waiting()
        self._health = HEALTHY

    def down(self, seconds, *, clean):
        if clean:
            self._unknown("stopped")
        self.now += timedelta(seconds=seconds)
        self.start()

    def wait(self, seconds, step=10):
        for _ in range(0, seconds, step):
            self.now += timedelta(seconds=step)
            self._tell("tick")
            if self._expires and self.now >= self._expires:
                self._unknown("stale")

    def pallets(self, letters, thickness=0.28, **fields):
        """Each stands for one period."""
        for letter in letters:
            usual = {"layer": red_layer(thickness), "frame_time": self.now}
            last = self._publish(letter, valid_until=self.now + VALID, **usual | fields)
            self._tell("on_health", CAMERA, self._health)
            self._tell("on_verdict", last)
            self.wait(PALLET_SECONDS)
        return last

    def strand(self, running):
        self._stopped = not running
        self._tell("on_strand", CAMERA, running)
        self._waiting()

    def fault(self, seconds):
        self._health = health_of("no_frames")
        self._unknown("camera_fault")
        self._tell("on_health", CAMERA, self._health)
        self.wait(seconds)
        self._health = HEALTHY
        self._waiting()
        self._tell("on_health", CAMERA, HEALTHY)

    def acknowledge(self, alarm):
        order = Command(id="1", time=self.now, user="shift-a", action="acknowledge", alarm=alarm)
        refusal, transitions = self._system.execute(order, self.now)
        assert refusal is None
        self._record(transitions)

    def heat(self, heat_id, error=None, thresholds=None, **fields):
        """Its target is 1650 °C."""
        result = heat_result(heat_id, time=self.now, origin=self._origin, **fields)
        row = (result.converter, result.heat_id, self.now.timestamp())
        self.journal.write(ADD_HEAT, *row, result.revision, result.model_dump_json())
        if error is not None:
            sql = "INSERT INTO outcomes VALUES (NULL, ?, ?, ?, 1, ?, last_insert_rowid())"
            self.journal.write(sql, *row, 1650 + error)
        self._tell("on_heat", result, thresholds or {}, [])

    def run(self, *arguments, config=None):
        """A command's output. `config` takes the place of what was added to the config."""
        self.journal.set_value("believed_time", str(self.now.timestamp()))
        self.journal.commit()
        if config is not None:
            self.config_file.write_text(CONFIG + config)
        with redirect_stdout(StringIO()) as output:
            app([*map(str, arguments), "--config", str(self.config_file)], standalone_mode=False)
        return output.getvalue()

    def _waiting(self):
        self._unknown("strand_stopped" if self._stopped else "starting")

    def _unknown(self, quality):
        self._publish("x", quality=quality, frame_time=None)

    def _publish(self, letter, **fields):
        usual = {"time": self.now, "health": self._health, "origin": self._origin}
        published = verdict(letter, **usual | fields)
        self.journal.add_verdict(published, published.model_dump_json())
        self._expires = published.valid_until
        return published

    def _tell(self, method, *news):
        self._record(getattr(self._system, method)(*news, self.now))

    def _record(self, transitions):
        for transition in transitions:
            event = Event(**dict(transition), **SENDER | {"origin": self._origin}, time=self.now)
            self.journal.add_event(event, event.model_dump_json())
