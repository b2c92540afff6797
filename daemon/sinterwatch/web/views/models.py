"""Models: the versions that `sinterwatch retrain` has made, and which of them runs."""

from functools import partial

from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, Response

from sinterwatch.registry.store import ModelRegistry
from sinterwatch.web.site import Visit
from sinterwatch.web.wording import link

# A report carries its own styles and pictures. The sandbox keeps it from acting as the page.
REPORT_POLICY = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class _Promotion(BaseModel):
    version: str


def show(visit: Visit) -> Response:
    registry, configured = _registry(visit), visit.site.plant.configured_model(visit.camera_name)
    return visit.page(
        "models.html",
        camera=visit.camera,
        versions=registry.versions()[::-1],
        chosen_path=registry.current(configured),
        configured=configured,
        counts=visit.site.labels.counts(visit.camera_name),
    )


def report(visit: Visit) -> Response:
    for version in _registry(visit).versions():
        if version.name == visit.request.path_params["version"]:
            html = (version.path / "report.html").read_bytes()
            return HTMLResponse(html, headers={"content-security-policy": REPORT_POLICY})
    raise HTTPException(404, "There is no such version.")


def promote(visit: Visit) -> Response:
    name, plant, version = visit.camera_name, visit.site.plant, visit.read(_Promotion).version
    _registry(visit).promote(
        version,
        user=visit.user,
        configured=plant.configured_model(name),
        validate=partial(plant.validate_model, name),
    )
    visit.record("promote", f"{name}: {version}")
    return visit.go(link("cameras", name, "models"), f"Promoted {version}.")


def rollback(visit: Visit) -> Response:
    name, plant = visit.camera_name, visit.site.plant
    bundle = _registry(visit).rollback(
        user=visit.user,
        configured=plant.configured_model(name),
        validate=partial(plant.validate_model, name),
    )
    restored = bundle.name if bundle else "no model"
    visit.record("rollback", f"{name}: to {restored}")
    return visit.go(link("cameras", name, "models"), f"Rolled back to {restored}.")


def _registry(visit: Visit) -> ModelRegistry:
    return ModelRegistry(visit.site.state_dir, visit.camera_name)
