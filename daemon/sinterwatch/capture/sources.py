"""Choose the source that config names. Each loads only its own libraries."""

from sinterwatch.frames.settings import SourceSettings
from sinterwatch.frames.sources.base import Source


def open_source(settings: SourceSettings, after: str | None = None) -> Source:
    """A replay goes on from the frame whose path is `after`."""
    match settings.kind:
        case "folder":
            from sinterwatch.frames.sources.folder import FolderSource

            return FolderSource(settings, after)
        case "video":
            from sinterwatch.frames.sources.video import VideoSource

            return VideoSource(settings, after)
        case "gige":
            from sinterwatch.frames.sources.gige import GigeSource

            return GigeSource(settings)
        case "sim":
            from sinterwatch.simulator.source import SimulatedSource

            return SimulatedSource(settings.shown)
        case "rtsp" | "http" | "device":
            from sinterwatch.frames.sources.stream import StreamSource

            return StreamSource(settings)
