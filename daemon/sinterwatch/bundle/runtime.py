"""Running a bundle's ONNX graphs, and proving that they still give training's answers."""

import numpy as np
import onnxruntime
from numpy.typing import ArrayLike

from sinterwatch.errors import InputError

_ERRORS_ONLY = 3


def open_session(graph: bytes, threads: int = 1) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.log_severity_level = _ERRORS_ONLY
    # Idle threads otherwise spin, which costs more CPU than a small graph does.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise InputError(
            f"onnxruntime {onnxruntime.__version__} cannot load the bundle's graph "
            f"({' '.join(str(error).split())}): train again with this installation"
        ) from error
    # It keeps a second copy of the weights, only to fall back to another provider.
    session.disable_fallback()
    session._model_bytes = None
    return session


def check_answers(what: str, answers: ArrayLike, known: ArrayLike, tolerance: float = 1e-4) -> None:
    """Refuse `what` (such as "bundle models/bof") unless it gives the known answers."""
    given, expected = np.asarray(answers, float), np.asarray(known, float)
    gap = np.abs(given - expected).max() if given.shape == expected.shape else np.inf
    if not gap <= tolerance:  # also true of NaN
        raise InputError(
            f"{what} does not give its known answers (off by {gap:.2g}, {tolerance:g} allowed): "
            "train again with this installation, on this kind of processor"
        )
