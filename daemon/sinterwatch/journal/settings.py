"""The `[journal]` section."""

from pydantic import Field

from sinterwatch.settings import Settings


class JournalSettings(Settings):
    keep_days: float = Field(
        default=400, gt=0, description="History is deleted after this many days."
    )
    max_megabytes: float = Field(
        default=4000,
        ge=1,
        description="Above this size, history is deleted, the oldest verdicts first.",
    )
    reserve_megabytes: float = Field(
        default=32,
        ge=0,
        description="Reserved disk space, which the daemon releases when the disk is full.",
    )
