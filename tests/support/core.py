"""The dispatcher and its streams, stepped by hand. The transport never connects."""

from sinterwatch.config.load import load_config
from sinterwatch.journal.journal import Journal
from sinterwatch.journal.outbox import Outbox
from sinterwatch.metrics.counters import Metrics
from sinterwatch.mqtt.presence import Presence
from sinterwatch.mqtt.transport import MqttTransport
from sinterwatch.service.clock import Clock
from sinterwatch.service.dispatcher import Dispatcher
from sinterwatch.service.inbox import Inbox
from sinterwatch.service.setup import load_setup
from sinterwatch.service.streams.alarms import AlarmStream
from sinterwatch.service.streams.base import Context
from sinterwatch.service.unit_of_work import UnitOfWork
from tests.support.archives import Store


class Core:
    def __init__(self, folder, config_text, *stream_classes):
        path = folder / "sinterwatch.toml"
        path.write_text(f"journal.reserve_megabytes = 0\n{config_text}")
        config, inbox = load_config(path), Inbox()
        self.setup = setup = load_setup(config)
        self.journal = Journal(folder, config.journal)
        self.outbox = Outbox(self.journal)
        presence = Presence(config.mqtt, setup.instance, config.origin, folder)
        transport = MqttTransport(presence, self.outbox, inbox.post, config.cameras)
        work = UnitOfWork(self.journal, self.outbox, transport)
        archive = Store(folder).writer
        self.context = Context(work, inbox, Clock(), Metrics(lambda: None), archive)
        self.alarms = AlarmStream(setup, self.context)
        self.streams = [each(setup, self.context, self.alarms) for each in stream_classes]
        self.dispatcher = Dispatcher(setup, self.context, [self.alarms, *self.streams])

    def step(self, *inputs):
        """Handle these inputs, and tick."""
        for item in inputs:
            self.context.inbox.post(item)
        self.dispatcher._next_tick = 0
        self.dispatcher.step()

    def pending(self, topic):
        return [each.payload for each in self.outbox.pending.values() if each.topic == topic]

    def alarm(self, name):
        return next(each for each in self.dispatcher.overview({}).alarms if each.alarm == name)
