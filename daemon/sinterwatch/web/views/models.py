"""Models: the versions that `sinterwatch retrain` has made, and which of them runs."""

from functools import partial
from pathlib import Path

from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, Response

from sinterwatch.alarms.conditions import BOF
from sinterwatch.bundle.store import read_manifest
from sinterwatch.errors import InputError
from sinterwatch.registry.store import ModelRegistry
from sinterwatch.web.context import RequestContext
from sinterwatch.web.templating import link

# A report carries its own styles and pictures. The sandbox keeps it from acting as the page.
REPORT_POLICY = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class _Promotion(BaseModel):
    version: str


def show(context: RequestContext) -> Response:
    name, registry = _stream(context), _registry(context)
    configured, is_bof = context.site.plant.configured_model(name), name == BOF
    return context.render(
        "models.html",
        stream=context.overview.bof if is_bof else context.camera,
        is_bof=is_bof,
        action=_address(name),
        versions=registry.versions()[::-1],
        chosen_path=registry.current(configured),
        configured=configured,
        warnings_of=_warnings,
        counts={} if is_bof else context.site.labels.counts(name),
    )


def report(context: RequestContext) -> Response:
    for version in _registry(context).versions():
        if version.name == context.request.path_params["version"]:
            html = (version.path / "report.html").read_bytes()
            return HTMLResponse(html, headers={"content-security-policy": REPORT_POLICY})
    raise HTTPException(404, "There is no such version.")


def promote(context: RequestContext) -> Response:
    name, plant, version = _stream(context), context.site.plant, context.read(_Promotion).version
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
    bundle = _registry(context).rollback(
        user=context.user,
        configured=plant.configured_model(name),
        validate=partial(plant.validate_model, name),
    )
    restored = bundle.name if bundle else "no model"
    context.record("rollback", f"{name}: to {restored}")
    return context.redirect(_address(name), f"Rolled back to {restored}.")


def _warnings(bundle: Path) -> list[str]:
    try:
        manifest = read_manifest(bundle)
    except InputError as error:
        return [str(error)]
    older = ["Trained by an earlier release, which kept its warnings only in the report"]
    return manifest.get("warnings", older)


def _registry(context: RequestContext) -> ModelRegistry:
    return ModelRegistry(context.site.state_dir, _stream(context))


def _stream(context: RequestContext) -> str:
    if "camera" in context.request.path_params:
        return context.camera_name
    if context.overview.bof is None:
        raise HTTPException(404, "The config has no BOF.")
    return BOF


def _address(stream: str) -> str:
    return link(BOF, "models") if stream == BOF else link("cameras", stream, "models")
