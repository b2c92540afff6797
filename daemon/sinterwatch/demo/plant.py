"""The plant's side of the demo: it sends heats and their readings, and shows what comes back."""

import itertools
import json
import time

from rich.console import Console

from sinterwatch.demo.plc import SimulatedPlc
from sinterwatch.messages.alarms import Event
from sinterwatch.messages.bof import HeatResult
from sinterwatch.messages.envelope import Message
from sinterwatch.messages.sinter import Verdict
from sinterwatch.mqtt.connection import Connection, Delivery
from sinterwatch.mqtt.settings import MqttSettings
from sinterwatch.mqtt.topics import EVENTS, HEATS, OUTCOMES, RESULTS, STATES, STATUS
from sinterwatch.simulator.converter import simulate_heats

SECONDS_PER_HEAT = 4


class SimulatedPlant:
    def __init__(self, port: int, modbus_port: int) -> None:
        self._plc = SimulatedPlc(modbus_port)
        self._console = Console(markup=False, highlight=False, soft_wrap=True)
        # Another seed than training's, so that the model has seen none of these heats.
        self._heats = enumerate(itertools.cycle(simulate_heats(1000, seed=1)), start=1001)
        self._reading: dict[str, object] | None = None
        self._next_heat = float("inf")
        self._connection = Connection(MqttSettings(port=port), "demo", self._print_message)
        self._connection.open()
        self._connection.subscribe([STATUS, STATES, RESULTS, EVENTS])

    def step(self) -> None:
        self._connection.poll(0.2)
        self._plc.step()
        if time.monotonic() < self._next_heat:
            return
        self._next_heat = time.monotonic() + SECONDS_PER_HEAT
        if self._reading:
            self._connection.publish(OUTCOMES, json.dumps(self._reading), retain=False)
        number, heat = next(self._heats)
        record = heat | {"heat_id": str(number)}
        self._reading = {name: record[name] for name in ("heat_id", "converter", "end_temp")}
        del record["end_temp"]
        self._connection.publish(HEATS, json.dumps(record), retain=False)

    def close(self) -> None:
        self._plc.close()
        self._connection.close()

    def _print_message(self, delivery: Delivery) -> None:
        if delivery.topic == STATUS:
            self._next_heat = min(self._next_heat, time.monotonic())
        elif delivery.topic == EVENTS:
            event = Event.model_validate_json(delivery.payload)
            text = f"ALARM {event.event}: {event.alarm}. {event.message}"
            self._print_line(event, text, "bold red" if event.active else "green")
        elif delivery.topic == RESULTS:
            result = HeatResult.model_validate_json(delivery.payload)
            self._print_line(result, _describe_heat(result), "cyan")
        else:
            verdict = Verdict.model_validate_json(delivery.payload)
            if verdict.red_layer:
                self._plc.thickness = verdict.red_layer.thickness
            style = "" if verdict.state == "normal" else "yellow"
            self._print_line(verdict, _describe_verdict(verdict), style)

    def _print_line(self, message: Message, text: str, style: str) -> None:
        self._console.print(f"{message.time.astimezone():%H:%M:%S}  {text}", style=style)


def _describe_verdict(verdict: Verdict) -> str:
    text = f"{verdict.camera}  {verdict.state:<8}"
    text += f"{verdict.confidence:>4.0%}" if verdict.quality == "good" else f"({verdict.reason})"
    if layer := verdict.red_layer:
        text += f"  red layer {layer.thickness:.2f} of the bed, peak {layer.peak_celsius:.0f} °C"
        for name, value in verdict.signals.items():
            text += f", {name} {value:g}" if isinstance(value, float) else ""
    return text


def _describe_heat(result: HeatResult) -> str:
    chances = ", ".join(f"{label} {chance:.0%}" for label, chance in result.probabilities.items())
    error = result.expected_error_celsius
    return f"{result.converter}     heat {result.heat_id}: {error:+.0f} °C expected; {chances}"
