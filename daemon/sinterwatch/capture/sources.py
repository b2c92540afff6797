"""Choose the source that config names. Each loads only its own libraries."""

from sinterwatch.frames.settings import SourceSettings
from sinterwatch.frames.sources.base import Source
from sinterwatch.frames.sources.follow import FolderProgress, Follower


def open_source(
    settings: SourceSettings, after: str | None = None, progress: FolderProgress | None = None
) -> Source:
    """A replay goes on from the frame whose path is `after`, a followed folder from `progress`."""
    match settings.kind:
        case "folder":
            from sinterwatch.frames.sources.folder import FolderSource

            following = settings.at_end == "follow"
            follower = Follower(settings, progress or FolderProgress()) if following else None
            return FolderSource(settings, after, follower)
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
