"""Tries each signal at its source, for `sinterwatch check`."""

import asyncio
import time
import urllib.request
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

from prometheus_client.parser import text_string_to_metric_families

from sinterwatch.config.sections import Config
from sinterwatch.errors import InputError
from sinterwatch.journal.lock import is_locked
from sinterwatch.messages.envelope import utc_now
from sinterwatch.messages.inputs import Reading
from sinterwatch.mqtt.connection import BrokerError
from sinterwatch.mqtt.signals import listen_briefly
from sinterwatch.plc.event_loop import EventLoop
from sinterwatch.plc.values import TagValues
from sinterwatch.service.plant_links import listen_on, opcua_clients
from sinterwatch.service.register_layout import stored_layout
from sinterwatch.signals.laboratory import read_results
from sinterwatch.signals.settings import Signal, Source
from sinterwatch.signals.values import unknown

WAIT_SECONDS = 10


def signal_checks(config: Config) -> dict[str, Callable[[], str]]:
    """By subject. All sources are tried at once, from now on, so their waits do not add up."""
    checks: dict[str, Callable[[], str]] = {}
    if config.modbus:
        checks["modbus"] = partial(_describe_modbus, config)
    if config.opcua:
        checks["opcua"] = partial(_describe_opcua, config)
    pool = ThreadPoolExecutor(len(_READERS))
    for source, read in _READERS.items():
        if signals := [each for each in config.signals if each.settings.source == source]:
            found = pool.submit(_try, read, config, signals)
            for signal in signals:
                checks[f"{signal.camera} signal {signal.name}"] = partial(
                    _describe, signal, found.result
                )
    pool.shutdown(wait=False)
    return checks


def _describe_modbus(config: Config) -> str:
    assert config.modbus
    layout = stored_layout(config)
    blocks = [
        f"{name} from {base}"
        for name, base in (*layout.cameras.items(), *layout.converters.items())
    ]
    return ", ".join([str(config.modbus.listen), *blocks])


def _describe_opcua(config: Config) -> str:
    assert config.opcua
    if not config.opcua.logins:
        return f"opc.tcp://{config.opcua.listen}, for anonymous clients on this machine"
    from sinterwatch.plc.opcua_identity import load_identity

    return (
        f"opc.tcp://{config.opcua.listen}, as {load_identity(config.opcua, config.state_dir).uri}"
    )


def _describe(signal: Signal, found: Callable[[], list[Reading]]) -> str:
    settings = signal.settings
    ours = [each for each in found() if (each.camera, each.name) == (signal.camera, signal.name)]
    if not ours and settings.is_laboratory:
        return (
            "no result arrived during the test. This is normal, because laboratory results are rare"
        )
    if not ours:
        where = settings.topic or f"register {settings.address}"
        hint = ", or `path` finds nothing in the messages" if settings.path else ""
        raise InputError(f"no value arrived on {where} in {WAIT_SECONDS} s{hint}")
    reading = ours[-1]
    if reading.problem:
        raise InputError(reading.problem)
    value = reading.value
    text = repr(value) if isinstance(value, str) else f"{value:.10g} {signal.unit or ''}".rstrip()
    if reading.time:
        text += f", dated {reading.time:%Y-%m-%d %H:%M:%S} UTC"
        if (utc_now() - reading.time).total_seconds() > settings.valid_seconds:
            raise InputError(f"{text}, is stale")
    return text


Reader = Callable[[Config, Sequence[Signal]], Iterable[Reading]]


def _try(read: Reader, config: Config, signals: Sequence[Signal]) -> list[Reading]:
    try:
        return list(read(config, signals))
    except (BrokerError, OSError) as error:
        return [unknown(signal, f"the signal cannot be tested: {error}") for signal in signals]


def _from_topics(config: Config, signals: Sequence[Signal]) -> Iterable[Reading]:
    return listen_briefly(config.mqtt, signals, WAIT_SECONDS).values()


def _from_nodes(config: Config, _signals: Sequence[Signal]) -> Iterable[Reading]:
    for client in opcua_clients(config):
        yield from asyncio.run(client.read_once())


def _from_tables(_config: Config, signals: Sequence[Signal]) -> Iterable[Reading]:
    for signal in signals:
        try:
            yield from read_results(signal)
        except InputError as error:
            yield unknown(signal, str(error))


def _from_registers(config: Config, signals: Sequence[Signal]) -> Iterable[Reading]:
    """Stand in for the daemon, and wait for the PLC's write. No tag can be read meanwhile."""
    if is_locked(config.state_dir):
        return _from_the_daemon(config, signals)
    from sinterwatch.plc.modbus import ModbusServer

    assert config.modbus
    found: list[Reading] = []
    nothing, deadline = TagValues((), {}), time.monotonic() + WAIT_SECONDS
    server = ModbusServer(
        config.modbus, lambda: nothing, signals, lambda i: found.extend(i.readings)
    )
    with listen_on(config.modbus.listen) as listener, closing(EventLoop()) as loop:
        loop.keep(partial(server.serve, listener))
        while (
            len({(r.camera, r.name) for r in found}) < len(signals) and time.monotonic() < deadline
        ):
            loop.step()
    return found


def _from_the_daemon(config: Config, signals: Sequence[Signal]) -> Iterable[Reading]:
    """Its metrics show a value only while that is current, which the register itself does not."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://{config.metrics.listen}/metrics", timeout=WAIT_SECONDS) as answer:
        values = {
            (sample.labels["camera"], sample.labels["signal"]): sample.value
            for family in text_string_to_metric_families(answer.read().decode())
            if family.name == "sinterwatch_signal_value"
            for sample in family.samples
        }
    for camera, name, settings in signals:
        problem = f"the running daemon has no current value in register {settings.address}"
        value = values.get((camera, name))
        yield Reading(camera, name, value, problem if value is None else None)


_READERS: dict[Source, Reader] = {
    "topic": _from_topics,
    "opcua": _from_nodes,
    "register": _from_registers,
    "table": _from_tables,
}
