"""Models: the versions that `sinterwatch retrain` has made, and which of them runs."""

import re
from functools import partial
from html import escape
from pathlib import Path

from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, Response

from sinterwatch.alarms.conditions import BOF
from sinterwatch.bundle.store import read_manifest
from sinterwatch.errors import InputError
from sinterwatch.labels.export import exported_id
from sinterwatch.registry.store import ModelRegistry, same_folder
from sinterwatch.web.context import RequestContext
from sinterwatch.web.templating import link

# A report carries its own styles and pictures. The sandbox keeps it from acting for the user.
REPORT_POLICY = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"
CAPTION = re.compile(r"(?<=<figcaption>)[^<]*")


class _VersionForm(BaseModel):
    version: str


def show(context: RequestContext) -> Response:
    name, registry = _stream(context), _registry(context)
    configured, is_bof = context.site.plant.configured_model(name), name == BOF
    versions, chosen_path = registry.versions()[::-1], registry.current(configured)
    return context.render(
        "models.html",
        stream=context.overview.bof if is_bof else context.camera,
        is_bof=is_bof,
        action=_address(name),
        versions=versions,
        chosen_path=chosen_path,
        chosen_version=next(
            (each for each in versions if chosen_path and same_folder(each.path, chosen_path)), None
        ),
        promoted=registry.promoted(configured),
        rollback_to=_named(registry.rollback_target(configured), configured),
        configured=configured,
        warnings_of=_warnings,
        counts={} if is_bof else context.site.labels.counts(name),
    )


def report(context: RequestContext) -> Response:
    for version in _registry(context).versions():
        if version.name == context.request.path_params["version"]:
            html = (version.path / "report.html").read_text("utf-8")
            html = _link_mistakes(html, _stream(context))
            return HTMLResponse(html, headers={"content-security-policy": REPORT_POLICY})
    raise HTTPException(404, "This version does not exist.")


def _link_mistakes(report: str, camera: str) -> str:
    """Done here, since the stored report must stay a file that refers to nothing else."""
    frames = ",".join(filter(None, map(exported_id, CAPTION.findall(report))))
    gallery = link("cameras", camera, "gallery", frames=frames)

    def linked(caption: re.Match[str]) -> str:
        if not (frame := exported_id(caption[0])):
            return caption[0]
        address = escape(f"{gallery}#{frame}")
        return f'{caption[0]} <a href="{address}">Check its label</a>'

    return CAPTION.sub(linked, report)


def promote(context: RequestContext) -> Response:
    name, plant, version = _stream(context), context.site.plant, context.read(_VersionForm).version
    _registry(context).promote(
        version,
        user=context.user,
        configured=plant.configured_model(name),
        validate=partial(plant.validate_model, name),
    )
    context.record("promote", f"{name}: {version}")
    return context.redirect(_address(name), f"Promoted {version}.")


def rollback(context: RequestContext) -> Response:
    name, plant = _stream(context), context.site.plant
    leaving, configured = context.read(_VersionForm).version, plant.configured_model(name)
    bundle = _registry(context).rollback(
        leaving=leaving,
        user=context.user,
        configured=configured,
        validate=partial(plant.validate_model, name),
    )
    restored = _named(bundle, configured)
    context.record("rollback", f"{name}: from {leaving} to {restored}")
    return context.redirect(_address(name), f"Rolled back from {leaving} to {restored}.")


def _named(bundle: Path | None, configured: Path | None) -> str:
    if bundle is None:
        return "no model"
    return f"the configured model {bundle.name}" if bundle == configured else bundle.name


def _warnings(bundle: Path) -> list[str]:
    try:
        manifest = read_manifest(bundle)
    except InputError as error:
        return [str(error)]
    older = ["An earlier release trained this model. Its warnings are in the training report."]
    return manifest.get("warnings", older)


def _registry(context: RequestContext) -> ModelRegistry:
    return ModelRegistry(context.site.state_dir, _stream(context))


def _stream(context: RequestContext) -> str:
    if "camera" in context.request.path_params:
        return context.camera_name
    if context.overview.bof is None:
        raise HTTPException(404, "The config file has no [bof] section.")
    return BOF


def _address(stream: str) -> str:
    return link(BOF, "models") if stream == BOF else link("cameras", stream, "models")
