"""All that a camera's capture process needs to know."""

from functools import cached_property
from typing import Literal, Self

from pydantic import Field, model_validator

from sinterwatch.errors import InputError
from sinterwatch.frames.reader import count_frames
from sinterwatch.frames.settings import SourceSettings
from sinterwatch.messages.envelope import Origin
from sinterwatch.sinter.settings import WatchSettings


class CaptureSettings(SourceSettings, WatchSettings):
    select: Literal["every-frame", "key-frame"] | None = Field(
        default=None,
        description="Which frames are classified. Default: every frame of a folder, otherwise "
        "one key frame per pallet.",
    )

    @model_validator(mode="after")
    def _check_simulation(self) -> Self:
        if self.kind == "sim":
            from sinterwatch.simulator.options import Options

            try:
                Options.of(self.shown)
            except InputError as error:
                raise ValueError(str(error)) from None
        return self

    @property
    def every_frame(self) -> bool:
        if self.select:
            return self.select == "every-frame"
        return self.kind == "folder" and not self._is_sequence

    @cached_property
    def _is_sequence(self) -> bool:
        return count_frames(self.path) > 1

    @property
    def is_recording(self) -> bool:
        """It shows the past, and gives the same verdicts each time that it is played."""
        return self.is_replay and self.at_end != "follow"

    @property
    def keeps_own_times(self) -> bool:
        """History has its verdicts under their frames' times. A loop would overlay its laps."""
        return self.is_recording and self.at_end != "loop"

    @property
    def is_stream(self) -> bool:
        """Its frames cannot be held back, and its clock goes on while nobody reads them."""
        return not self.is_replay and self.kind != "sim"

    @property
    def origin(self) -> Origin:
        if self.kind == "sim":
            return "simulated"
        return "replay" if self.is_recording else "live"
