"""Label: one key a frame, in the order that teaches the model most."""

from pydantic import BaseModel
from starlette.responses import Response

from sinterwatch.bundle.store import read_manifest
from sinterwatch.drawing.thermal import scale_for
from sinterwatch.errors import InputError
from sinterwatch.labels.queue import suggest
from sinterwatch.labels.store import class_name, usual_classes
from sinterwatch.tables.times import parse_time
from sinterwatch.web.context import RequestContext
from sinterwatch.web.templating import link

KEYS = "1234567890"


class _FrameForm(BaseModel):
    frame: str


class _LabelForm(_FrameForm):
    name: str


class _RangeForm(BaseModel):
    start: str
    end: str
    name: str


def show(context: RequestContext) -> Response:
    site, name = context.site, context.camera_name
    live = (context.camera.key_verdict or context.camera.verdict).origin == "live"
    reasons = {each.id: each.reason for each in suggest(site.labels, name, live=live)}
    verdict_id = context.fields.get("frame") or next(iter(reasons), "")
    frame, verdict = site.frame_and_verdict(verdict_id, context.overview) or (None, None)
    if verdict and verdict.camera != name:
        return context.redirect(link("verdicts", verdict.id))
    return context.render(
        "label.html",
        camera=context.camera,
        verdict=verdict,
        scale=frame and scale_for(frame),
        reason=reasons.get(verdict_id),
        label=site.labels.get(verdict_id),
        keys=_class_keys(context),
        counts=site.labels.counts(name),
        kept=site.archive.usage(name).frames,
    )


def _class_keys(context: RequestContext) -> dict[str, str | None]:
    """Each class on offer, and its key, which keeps its meaning as labels and models change."""
    name, camera, labels = context.camera_name, context.camera, context.site.labels
    usual, modelled = usual_classes(camera.normal), camera.model.classes if camera.model else ()
    configured, used = _configured_classes(context), labels.names_used(name)
    ordered = dict.fromkeys([*usual, *configured, *used, *modelled])
    offered = {*modelled, *labels.counts(name), *(usual if set(modelled) <= set(usual) else ())}
    keys = dict(zip(ordered, KEYS, strict=False))
    return {each: keys.get(each) for each in ordered if each in offered}


def _configured_classes(context: RequestContext) -> list[str]:
    bundle = context.site.plant.configured_model(context.camera_name)
    try:
        return list(read_manifest(bundle).get("classes", ())) if bundle else []
    except InputError:  # it has an alarm of its own
        return []


def add(context: RequestContext) -> Response:
    form, onward = context.read(_LabelForm), _view(context)
    name = _class(context, form.name)
    context.site.labels.add(form.frame, name, user=context.user)
    context.record("label", f"{context.camera_name}: frame {form.frame} is {name}")
    return context.redirect(onward, f"Labelled {name}.")


def skip(context: RequestContext) -> Response:
    form, onward = context.read(_FrameForm), _view(context)
    context.site.labels.skip(form.frame, user=context.user)
    context.record("skip", f"{context.camera_name}: frame {form.frame}")
    return context.redirect(onward, "Skipped. It comes again after the others.")


def undo(context: RequestContext) -> Response:
    frames = context.site.labels.undo(context.camera_name, user=context.user)
    if not frames:
        return context.redirect(_view(context), "You have nothing to undo.", refused=True)
    undone = f"frame {frames[0]}" if len(frames) == 1 else f"{len(frames)} frames"
    context.record("undo", f"{context.camera_name}: {undone}")
    if len(frames) == 1:
        return context.redirect(_view(context, frame=frames[0]), "Undone. This is the frame again.")
    return context.redirect(_view(context), f"Undone for {undone}.")


def add_range(context: RequestContext) -> Response:
    form, zone = context.read(_RangeForm), context.site.zone
    start, end = parse_time(form.start, zone), parse_time(form.end, zone)
    name = _class(context, form.name)
    count = context.site.labels.add_range(context.camera_name, start, end, name, user=context.user)
    if not count:
        return context.redirect(
            _view(context), "No frame of that time is left to label.", refused=True
        )
    period = f"{start.isoformat()} to {end.isoformat()}"
    context.record("label range", f"{context.camera_name}: {count} frames, {period}, are {name}")
    return context.redirect(_view(context), f"Frames labelled {name}: {count}.")


def _class(context: RequestContext, typed: str) -> str:
    return class_name(typed, _class_keys(context))


def _view(context: RequestContext, frame: str | None = None) -> str:
    return link("cameras", context.camera_name, "label", frame=frame)
