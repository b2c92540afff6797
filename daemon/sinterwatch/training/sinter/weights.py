"""The pretrained ResNeXt-50 32x4d weights: from a file, or from Hugging Face, once."""

import hashlib
import os
from pathlib import Path

import huggingface_hub
import numpy as np
import safetensors.numpy
from huggingface_hub import constants

from sinterwatch.errors import InputError
from sinterwatch.progress import say

REPOSITORY = "timm/resnext50_32x4d.a1h_in1k"
REVISION = "cc736cb0940158d05966023116d90fca4c38dae3"
FILE_NAME = "model.safetensors"
SHA256 = "b952952a7b3e856b16ebf82fb44d2aa8c502e73ec678976c9e3b970fcd530bd5"
ORIGIN = f"{FILE_NAME} of {REPOSITORY} at revision {REVISION}"
MAX_WAIT_SECONDS = 24 * 3600

Weights = dict[str, np.ndarray]


def load_weights(path: Path | None = None) -> Weights:
    path = Path(path or weights_file())
    try:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"cannot read the weights {path}: {error.strerror}") from error
    if digest != SHA256:
        raise InputError(f"{path} has the wrong checksum: replace it with {ORIGIN}")
    return safetensors.numpy.load_file(path)


def weights_file() -> Path:
    """SINTERWATCH_WEIGHTS, else the copy in the Hugging Face cache, else a new download."""
    return Path(os.environ.get("SINTERWATCH_WEIGHTS") or _fetch())


def _fetch() -> str:
    cached = huggingface_hub.try_to_load_from_cache(REPOSITORY, FILE_NAME, revision=REVISION)
    if isinstance(cached, str):
        return cached
    say(f"Downloading {REPOSITORY} (100 MB, once)")
    # Some mirrors ask for a timeout of years, which overflows in the hub's HTTP client.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, MAX_WAIT_SECONDS)
    try:
        return huggingface_hub.hf_hub_download(REPOSITORY, FILE_NAME, revision=REVISION)
    except Exception as error:  # the hub's HTTP client has its own family of errors
        raise InputError(
            f"cannot download the ResNeXt weights ({type(error).__name__}): on a closed network,"
            f" copy {ORIGIN} here and pass --weights FILE"
        ) from error
