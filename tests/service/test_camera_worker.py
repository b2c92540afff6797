from contextlib import closing
from functools import partial
from unittest.mock import Mock

import pytest

from sinterwatch.mqtt.transport import MqttTransport
from sinterwatch.service import camera_worker
from sinterwatch.service.streams.camera import CameraStream
from tests.support.core import Core


@pytest.mark.parametrize(
    ("at_end", "sending", "problem", "waits"),
    [
        ("stay", True, None, True),
        ("stay", False, None, False),
        ("stay", True, "refused", False),
        ("follow", True, None, False),
    ],
)
def test_only_a_recording_waits_and_only_for_a_backlog_that_drains(
    tmp_path, monkeypatch, at_end, sending, problem, waits
):
    monkeypatch.setattr(camera_worker, "Capture", capture := Mock())
    monkeypatch.setattr(camera_worker, "MAX_REPLAY_BACKLOG", 0)
    monkeypatch.setattr(MqttTransport, "sending", sending)
    config = f'[cameras.strand]\nsource = "{tmp_path}"\nat_end = "{at_end}"'
    core = Core(tmp_path, config, partial(CameraStream, "strand"))
    core.context.work.transport.problem = problem
    with closing(camera_worker.CameraWorker(core.streams[0], core.context)) as worker:
        worker.step()
        assert capture().next_event.called != waits

        core.outbox.pending.clear()
        worker.step()
        assert capture().next_event.called
