"""The alarms that say that the BOF model is due for retraining."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from sinterwatch.alarms.conditions import BOF
from sinterwatch.alarms.state_machine import AlarmText
from sinterwatch.alarms.table import AlarmTable, alarm_text
from sinterwatch.messages.bof import Drift

BIAS, NEW_GRADE = f"{BOF}/bias", f"{BOF}/new_grade"
MANY_NEW, FEW_NEW = 0.2, 0.04  # shares of a converter's latest heats


@dataclass
class DriftMemory:
    model: str = ""
    biased: list[str] = field(default_factory=list)  # converters


def judge_drift(
    memory: DriftMemory, table: AlarmTable, model: str, drift: Mapping[str, Drift], now: datetime
) -> None:
    # A new model is judged afresh. Otherwise a bias stands until no evidence of it is left.
    same_model = model == memory.model
    standing = memory.biased if same_model else []
    biased = [
        name
        for name, each in sorted(drift.items())
        if each.bias_evidence >= 1 or (each.bias_evidence > 0 and name in standing)
    ]
    if not biased:
        table.clear(BIAS, now)
    elif biased != standing:
        table.hold(BIAS, _bias_text({name: drift[name] for name in biased}), now)
    memory.model, memory.biased = model, biased

    worst = max(drift.values(), key=lambda each: each.new_category_share, default=None)
    if worst and worst.new_category_share >= MANY_NEW:
        table.follow(NEW_GRADE, True, lambda: _new_grade_text(worst), now)
    elif not worst or worst.new_category_share <= FEW_NEW or not same_model:
        table.clear(NEW_GRADE, now)


def _bias_text(biased: Mapping[str, Drift]) -> AlarmText:
    celsius = {name: round(each.bias_celsius or 0, 1) for name, each in biased.items()}
    listed = ", ".join(f"{bias:+.0f} °C in converter {name}" for name, bias in celsius.items())
    message = (
        f"The measured end temperatures differ consistently from the uncorrected model: {listed}."
    )
    return alarm_text("bias", message, bias_celsius=celsius)


def _new_grade_text(drift: Drift) -> AlarmText:
    message = (
        f"{drift.new_category_share:.0%} of one converter's latest heats are doubtful, because "
        f"the model was not trained on {', '.join(drift.new_categories)}. Retrain the model."
    )
    return alarm_text(
        "new_grade", message, share=drift.new_category_share, categories=drift.new_categories
    )
