"""Models: the versions that `sinterwatch retrain` has made, and which of them runs."""

from functools import partial
from pathlib import Path

from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, Response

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
    registry, configured = (
        _registry(context),
        context.site.plant.configured_model(context.camera_name),
    )
    return context.render(
        "models.html",
        camera=context.camera,
        versions=registry.versions()[::-1],
        chosen_path=registry.current(configured),
        configured=configured,
        warnings_of=_warnings,
        counts=context.site.labels.counts(context.camera_name),
    )


def report(context: RequestContext) -> Response:
    for version in _registry(context).versions():
        if version.name == context.request.path_params["version"]:
            html = (version.path / "report.html").read_bytes()
            return HTMLResponse(html, headers={"content-security-policy": REPORT_POLICY})
    raise HTTPException(404, "There is no such version.")


def promote(context: RequestContext) -> Response:
    name, plant, version = context.camera_name, context.site.plant, context.read(_Promotion).version
    _registry(context).promote(
        version,
        user=context.user,
        configured=plant.configured_model(name),
        validate=partial(plant.validate_model, name),
    )
    context.record("promote", f"{name}: {version}")
    return context.redirect(link("cameras", name, "models"), f"Promoted {version}.")


def rollback(context: RequestContext) -> Response:
    name, plant = context.camera_name, context.site.plant
    bundle = _registry(context).rollback(
        user=context.user,
        configured=plant.configured_model(name),
        validate=partial(plant.validate_model, name),
    )
    restored = bundle.name if bundle else "no model"
    context.record("rollback", f"{name}: to {restored}")
    return context.redirect(link("cameras", name, "models"), f"Rolled back to {restored}.")


def _warnings(bundle: Path) -> list[str]:
    try:
        manifest = read_manifest(bundle)
    except InputError as error:
        return [str(error)]
    older = ["Trained by an earlier release, which kept its warnings only in the report"]
    return manifest.get("warnings", older)


def _registry(context: RequestContext) -> ModelRegistry:
    return ModelRegistry(context.site.state_dir, context.camera_name)
