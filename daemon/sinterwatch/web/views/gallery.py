"""Gallery: the labelled frames, by class and by disagreement, to correct several at once."""

from collections import Counter
from math import ceil

from pydantic import BaseModel, Field
from starlette.responses import Response

from sinterwatch.errors import InputError
from sinterwatch.labels.review import NEIGHBOURS, Reviewed, review
from sinterwatch.labels.store import class_name
from sinterwatch.web.context import RequestContext
from sinterwatch.web.templating import link
from sinterwatch.web.views.label import class_keys

PAGE_SIZE = 24
TICKED = "frame:"  # a ticked frame's field is this and its id, and holds the label that was shown


class _Selection(BaseModel):
    label: str | None = None
    disputed: bool = False
    frames: str | None = None  # ids, with commas between them
    page: int = Field(default=1, ge=1)


def show(context: RequestContext) -> Response:
    asked, reviewed = context.read(_Selection), review(context.site.labels, context.camera_name)
    counts = Counter(each.label.name for each in reviewed)
    if asked.frames:
        by_id = {each.id: each for each in reviewed}
        reviewed = [by_id[frame] for frame in asked.frames.split(",") if frame in by_id]
    of_class = [each for each in reviewed if asked.label in (None, each.label.name)]
    strengths = {each.id: each.objection.strength for each in of_class if each.objection}
    disputed = [each for each in of_class if each.objection]
    disputed.sort(key=lambda each: -strengths[each.id])
    chosen = disputed if asked.disputed else of_class
    pages = max(1, ceil(len(chosen) / PAGE_SIZE))
    page = min(asked.page, pages)  # relabelling may have emptied the last one
    return context.render(
        "gallery.html",
        camera=context.camera,
        asked=asked,
        tiles=[_tile(context, each) for each in chosen[(page - 1) * PAGE_SIZE :][:PAGE_SIZE]],
        page=page,
        pages=pages,
        counts=counts,
        total=len(of_class),
        disputed=len(disputed),
        classes=class_keys(context),
        neighbours=NEIGHBOURS,
        ticked=TICKED,
    )


def _tile(context: RequestContext, reviewed: Reviewed) -> dict[str, object]:
    archive = context.site.archive
    entry = archive.entry(reviewed.id)
    verdict = archive.verdict(reviewed.id) if entry and entry.path.exists() else None
    face = verdict and context.camera.face
    return reviewed._asdict() | {"entry": entry, "verdict": verdict, "face": face}


def relabel(context: RequestContext) -> Response:
    camera, fields = context.camera_name, context.fields
    seen = {key.removeprefix(TICKED): fields[key] for key in fields if key.startswith(TICKED)}
    if not seen:
        raise InputError("No frame is selected.")
    name = class_name(fields.get("name", ""), class_keys(context))
    done = context.site.labels.relabel(camera, seen, name, user=context.user)
    if done.changed:
        context.record("relabel", f"{camera}: {len(done.changed)} frames are {name}")
    notice = f"Frames labelled {name}: {len(seen) - len(done.conflicts)}."
    if done.conflicts:
        notice += f" Not changed, because their labels changed first: {len(done.conflicts)}."
    back = fields.get("back", link("cameras", camera, "gallery"))
    return context.redirect(back, notice, refused=bool(done.conflicts))
