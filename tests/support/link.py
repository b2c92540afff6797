"""The transport alone, with a real journal and its threads. The test is its dispatcher."""

import json
import threading
import time
from collections import Counter

from sinterwatch.errors import InputError
from sinterwatch.journal.journal import Journal
from sinterwatch.journal.outbox import Outbox
from sinterwatch.journal.settings import JournalSettings
from sinterwatch.messages.inputs import Input, RecordsInput, RetainedAlarms
from sinterwatch.mqtt.presence import Presence
from sinterwatch.mqtt.settings import MqttSettings
from sinterwatch.mqtt.transport import MqttTransport
from sinterwatch.service.inbox import Inbox
from sinterwatch.service.setup import instance_name
from tests.support.broker import WAIT_SECONDS


def presence(folder, port, *, live=True, host_name=None, **settings):
    folder.mkdir(exist_ok=True)
    instance = instance_name(folder)
    instance = f"{host_name}-{instance[-6:]}" if host_name else instance
    origin = "live" if live else "replay"
    return Presence(MqttSettings(port=port, **settings), instance, origin, folder, lambda: live)


class Link:
    def __init__(self, folder, port, **settings):
        self.inputs, self.failure, self._inbox = [], None, Inbox()
        self.presence = presence(folder, port, **settings)
        self.journal = Journal(folder, JournalSettings(reserve_megabytes=0))
        self.outbox = Outbox(self.journal)
        streams = ["strand1", "bof"]
        self.transport = MqttTransport(self.presence, self.outbox, self._inbox.post, streams)
        self._stopped = False
        self.steps = Counter()
        workers = self.transport.workers.items()
        self._threads = [threading.Thread(target=self._run, args=each) for each in workers]
        for thread in self._threads:
            thread.start()

    def _run(self, name, step):
        try:
            while not self._stopped:
                step()
                self.steps[name] += 1
        except Exception as error:
            self.failure = error

    @property
    def heats(self):
        return [json.loads(i.payload) for i in self.inputs if isinstance(i, RecordsInput)]

    def stage(self, topic, body, retain=False):
        self.outbox.stage(topic, json.dumps(body), retain=retain)

    def until(self, condition):
        deadline = time.monotonic() + WAIT_SECONDS
        while not condition():
            assert time.monotonic() < deadline, self.transport.problem or self.failure
            assert not self.failure or isinstance(self.failure, InputError), repr(self.failure)
            for item in self._inbox.take(0.02):
                if isinstance(item, RetainedAlarms):  # one comes with every connection
                    continue
                if isinstance(item, Input):
                    self.inputs.append(item)
                    item.ack()
                else:
                    item()
            self.outbox.forget_delivered()
            self.journal.commit()
            self.outbox.release()
            self.transport.send()
        return self

    def settle(self):
        return self.until(lambda: self.transport.delivering and self.transport.idle)

    def stop(self):
        if self._stopped:
            return
        if self.transport.delivering:
            self.transport.sign_off()
            self.until(lambda: self.transport.idle)
        self._stopped = True
        for thread in self._threads:
            thread.join()
        self.transport.close()
        self.journal.close()
