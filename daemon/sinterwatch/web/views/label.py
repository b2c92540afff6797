"""Label: one key a frame, in the order that teaches the model most."""

import secrets
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any

from pydantic import BaseModel
from starlette.responses import Response

from sinterwatch.bundle.store import read_manifest
from sinterwatch.drawing.thermal import scale_for
from sinterwatch.errors import InputError
from sinterwatch.labels.export import MIN_CLASS_FRAMES
from sinterwatch.labels.store import LabelledSpan, Step, class_name, usual_classes
from sinterwatch.tables.times import AmbiguousDate, parse_time
from sinterwatch.web.context import RequestContext
from sinterwatch.web.site import JudgedFrame
from sinterwatch.web.templating import link
from sinterwatch.web.views.images import for_labelling

KEYS = "1234567890"


class _FrameForm(BaseModel):
    frame: str


class _LabelForm(_FrameForm):
    name: str
    seen: str | None = None  # the label that the view showed


class _UndoForm(BaseModel):
    step: datetime


def show(context: RequestContext) -> Response:
    site, name = context.site, context.camera_name
    cookie = f"{site.auth.session_cookie}-viewer"  # a browser, since people share logins
    viewer = context.request.cookies.get(cookie) or secrets.token_hex(8)
    verdict_id, assignment = context.fields.get("frame", ""), None
    if not verdict_id:
        assignment = site.assignments.assign(
            name,
            viewer if context.principal and context.principal.may_act else None,
            lambda frame: _read(context, frame) is not None,
            live=(context.camera.key_verdict or context.camera.verdict).origin == "live",
        )
        verdict_id = assignment.suggestion.id if assignment.suggestion else ""
    frame, verdict, face = _read(context, verdict_id) or (None, None, None)
    if not verdict and not assignment:
        return context.redirect(_view(context), "This frame is missing or damaged.", refused=True)
    if verdict and verdict.camera != name:
        return context.redirect(link("verdicts", verdict.id))
    latest = site.labels.latest_step(name, context.user)
    response = context.render(
        "label.html",
        camera=context.camera,
        verdict=verdict,
        face=face,
        scale=frame and scale_for(frame),
        assignment=assignment,
        label=site.labels.get(verdict_id),
        keys=class_keys(context),
        counts=site.labels.counts(name),
        min_class_frames=MIN_CLASS_FRAMES,
        kept=site.archive.usage(name).frames,
        latest=latest,
        latest_described=latest and _describe(context, latest),
        entered=context.fields,
        faults=_read_range(context)[1] if "start" in context.fields else {},
    )
    response.set_cookie(cookie, viewer, httponly=True, samesite="lax")
    return response


def _read(context: RequestContext, verdict_id: str) -> JudgedFrame | None:
    try:
        judged = context.site.judged_frame(verdict_id, context.overview)
    except InputError, OSError:
        return None
    return judged and for_labelling(context, judged)


def class_keys(context: RequestContext) -> dict[str, str | None]:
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
    form, camera = context.read(_LabelForm), context.camera_name
    name = class_name(form.name, class_keys(context))
    done = context.site.labels.relabel(camera, {form.frame: form.seen}, name, user=context.user)
    if done.conflicts:
        other = context.site.labels.get(form.frame)
        cause = f"{other.user} labelled it {other.name}" if other else "its label was undone"
        notice = f"Not saved: {cause} in the meantime. To change that, label it again."
        return context.redirect(_view(context, frame=form.frame), notice, refused=True)
    if done.changed:
        context.record("label", f"{camera}: frame {form.frame} is {name}")
    return context.redirect(_view(context), f"Labelled {_frames(context, [form.frame])} {name}.")


def skip(context: RequestContext) -> Response:
    frame, onward = context.read(_FrameForm).frame, _view(context)
    if context.site.labels.skip(frame, user=context.user):
        context.record("skip", f"{context.camera_name}: frame {frame}")
    notice = f"Skipped {_frames(context, [frame])}. It will be shown again after the others."
    return context.redirect(onward, notice)


def undo(context: RequestContext) -> Response:
    camera, made = context.camera_name, context.read(_UndoForm).step
    step = context.site.labels.undo(camera, user=context.user, made=made)
    if step is None:
        notice = "Nothing was undone: this is no longer your latest action."
        return context.redirect(_view(context), notice, refused=True)
    described = _describe(context, step)
    context.record("undo", f"{camera}: {described}")
    again = step.frames[0] if len(step.frames) == 1 and _read(context, step.frames[0]) else None
    return context.redirect(_view(context, frame=again), f"Undone: {described}.")


def add_range(context: RequestContext) -> Response:
    camera, labels = context.camera_name, context.site.labels
    typed = {field: context.fields.get(field, "") for field in LabelledSpan._fields}
    span, _ = _read_range(context)
    if span is None:
        return context.redirect(_view(context, **typed) + "#range")
    before = labels.latest_step(camera, context.user)
    count = labels.add_range(camera, *span, user=context.user)
    step = labels.latest_step(camera, context.user)
    if not count or step is None:
        notice = "This time range has no frames to label."
        return context.redirect(_view(context, **typed), notice, refused=True)
    if step != before:
        period = f"{span.start.isoformat()} to {span.end.isoformat()}"
        context.record("label range", f"{camera}: {count} frames, {period}, are {span.name}")
    notice = f"Labelled {_frames(context, step.frames)} {span.name}."
    return context.redirect(_view(context), notice)


def _read_range(context: RequestContext) -> tuple[LabelledSpan | None, dict[str, str]]:
    """The range in the form, or what is wrong with each of its fields."""
    as_time = partial(parse_time, zone=context.site.zone)
    readers: dict[str, Callable[[str], Any]] = {
        "start": as_time,
        "end": as_time,
        "name": partial(class_name, known=class_keys(context)),
    }
    values, faults = {}, {}
    for field, read in readers.items():
        try:
            values[field] = read(context.fields.get(field, ""))
        except AmbiguousDate:
            faults[field] = "the order of day and month is unclear: write it as 2027-03-14 06:30"
        except InputError as error:
            faults[field] = str(error)
    if not faults and values["end"] <= values["start"]:
        faults["end"] = "the end must be after the start"
    return None if faults else LabelledSpan(**values), faults


def _describe(context: RequestContext, step: Step) -> str:
    names = ", ".join(dict.fromkeys(mark.name or "skip" for mark in step.marks))
    return f"{names} for {_frames(context, step.frames)}"


def _frames(context: RequestContext, frames: list[str]) -> str:
    """Named by their own times, as every view shows them."""
    ends = [context.site.archive.entry(frame) for frame in {frames[0], frames[-1]}]
    times = sorted(entry.time for entry in ends if entry)
    when = " to ".join(f"{time.astimezone(context.site.zone):%F %T}" for time in times)
    count = "the frame" if len(frames) == 1 else f"{len(frames):,} frames"
    return f"{count} of {when}" if when else count


def _view(context: RequestContext, **query: str | None) -> str:
    return link("cameras", context.camera_name, "label", **query)
