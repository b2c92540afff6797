"""Rewrites deploy/schemas from the message models.

Run it as `python -m tools.schemas`.
"""

import json
from pathlib import Path

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from sinterwatch.messages.alarms import AlarmMessage, Command, CommandReply, Event
from sinterwatch.messages.bof import HeatResult, Rejection
from sinterwatch.messages.envelope import Message
from sinterwatch.messages.service import Status
from sinterwatch.messages.sinter import StrandSignal, Verdict

FOLDER = Path(__file__).parents[1] / "deploy" / "schemas"


# The daemon reads these two far more leniently than a model could. This is the form to aim for.
class Heat(BaseModel):
    """A heat record. Its other fields are the model's inputs, under their names in training."""

    model_config = ConfigDict(extra="allow")

    heat_id: str | int
    converter: str | int | None = None
    time: AwareDatetime | None = None


class Outcome(Heat):
    """A heat's measured end temperature."""

    end_temp: float | None = Field(
        default=None, description="The first reading in °C, before any reblow or coolant."
    )
    corrected: bool = Field(default=False, description="This replaces a wrong reading.")
    withdrawn: bool = Field(default=False, description="The heat has no reading after all.")


MESSAGES: dict[str, tuple[type[BaseModel], list[str]]] = {
    "status": (Status, ["status"]),
    "verdict": (Verdict, ["sinter/+/state"]),
    "strand": (StrandSignal, ["sinter/+/strand"]),
    "heat": (Heat, ["bof/heats"]),
    "outcome": (Outcome, ["bof/outcomes"]),
    "result": (HeatResult, ["bof/results", "bof/latest/+"]),
    "rejection": (Rejection, ["bof/rejected"]),
    "alarm": (AlarmMessage, ["alarms/+/+"]),
    "event": (Event, ["events"]),
    "command": (Command, ["commands"]),
    "reply": (CommandReply, ["commands/replies"]),
}


def schemas() -> dict[str, str]:
    """The text of each file, by its name."""
    texts = {}
    for name, (model, topics) in MESSAGES.items():
        outgoing = issubclass(model, Message)
        schema = {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "x-topics": topics,
            "x-direction": "out" if outgoing else "in",
            **model.model_json_schema(mode="serialization" if outgoing else "validation"),
        }
        texts[f"{name}.json"] = json.dumps(schema, indent=2, ensure_ascii=False) + "\n"
    return texts


if __name__ == "__main__":
    for name, text in schemas().items():
        (FOLDER / name).write_text(text, "utf-8")
