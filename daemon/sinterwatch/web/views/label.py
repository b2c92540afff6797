"""Label: one key a frame, in the order that teaches the model most."""

from pydantic import BaseModel
from starlette.responses import Response

from sinterwatch.bundle.store import read_manifest
from sinterwatch.drawing.thermal import scale_for
from sinterwatch.errors import InputError
from sinterwatch.labels.store import class_name, usual_classes
from sinterwatch.tables.times import parse_time
from sinterwatch.web.site import Visit
from sinterwatch.web.wording import link

KEYS = "1234567890"


class _Frame(BaseModel):
    frame: str


class _Label(_Frame):
    name: str


class _Range(BaseModel):
    start: str
    end: str
    name: str


def show(visit: Visit) -> Response:
    site, name = visit.site, visit.camera_name
    reasons = {suggestion.id: suggestion.reason for suggestion in site.queue.next(name)}
    verdict_id = visit.fields.get("frame") or next(iter(reasons), "")
    frame, verdict = site.judged_frame(verdict_id, visit.overview) or (None, None)
    if verdict and verdict.camera != name:
        return visit.go(link("verdicts", verdict.id))
    return visit.page(
        "label.html",
        camera=visit.camera,
        verdict=verdict,
        scale=frame and scale_for(frame),
        reason=reasons.get(verdict_id),
        label=site.labels.get(verdict_id),
        keys=_class_keys(visit),
        counts=site.labels.counts(name),
        kept=site.archive.usage(name).frames,
    )


def _class_keys(visit: Visit) -> dict[str, str | None]:
    """Each class on offer, and its key, which keeps its meaning as labels and models change."""
    name, camera, labels = visit.camera_name, visit.camera, visit.site.labels
    usual, modelled = usual_classes(camera.normal), camera.model.classes if camera.model else ()
    configured, used = _configured_classes(visit), labels.names_used(name)
    ordered = dict.fromkeys([*usual, *configured, *used, *modelled])
    offered = {*modelled, *labels.counts(name), *(usual if set(modelled) <= set(usual) else ())}
    keys = dict(zip(ordered, KEYS, strict=False))
    return {each: keys.get(each) for each in ordered if each in offered}


def _configured_classes(visit: Visit) -> list[str]:
    bundle = visit.site.plant.configured_model(visit.camera_name)
    try:
        return list(read_manifest(bundle).get("classes", ())) if bundle else []
    except InputError:  # it has an alarm of its own
        return []


def add(visit: Visit) -> Response:
    form, onward = visit.read(_Label), _view(visit)
    name = _class(visit, form.name)
    visit.site.labels.add(form.frame, name, user=visit.user)
    visit.record("label", f"{visit.camera_name}: frame {form.frame} is {name}")
    return visit.go(onward, f"Labelled {name}.")


def skip(visit: Visit) -> Response:
    form, onward = visit.read(_Frame), _view(visit)
    visit.site.labels.skip(form.frame, user=visit.user)
    visit.record("skip", f"{visit.camera_name}: frame {form.frame}")
    return visit.go(onward, "Skipped. It comes again after the others.")


def undo(visit: Visit) -> Response:
    frames = visit.site.labels.undo(visit.camera_name, user=visit.user)
    if not frames:
        return visit.go(_view(visit), "You have nothing to undo.", refused=True)
    undone = f"frame {frames[0]}" if len(frames) == 1 else f"{len(frames)} frames"
    visit.record("undo", f"{visit.camera_name}: {undone}")
    if len(frames) == 1:
        return visit.go(_view(visit, frame=frames[0]), "Undone. This is the frame again.")
    return visit.go(_view(visit), f"Undone for {undone}.")


def add_range(visit: Visit) -> Response:
    form, zone = visit.read(_Range), visit.site.zone
    start, end = parse_time(form.start, zone), parse_time(form.end, zone)
    name = _class(visit, form.name)
    count = visit.site.labels.add_range(visit.camera_name, start, end, name, user=visit.user)
    if not count:
        return visit.go(_view(visit), "No frame of that time is left to label.", refused=True)
    period = f"{start.isoformat()} to {end.isoformat()}"
    visit.record("label range", f"{visit.camera_name}: {count} frames, {period}, are {name}")
    return visit.go(_view(visit), f"Frames labelled {name}: {count}.")


def _class(visit: Visit, typed: str) -> str:
    return class_name(typed, _class_keys(visit))


def _view(visit: Visit, frame: str | None = None) -> str:
    return link("cameras", visit.camera_name, "label", frame=frame)
