"""A tower of an embedding model's copy for the CPU, in ONNX Runtime."""

from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from shapecrawl_models.devices import threads


class OnnxTower:
    # A batch is no quicker on a CPU, and shares one scale, so a vector would depend on its neighbours.
    batch = 1

    def __init__(self, path: Path) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads()
        options.log_severity_level = 3
        # Idle threads would take the cores from the crawl.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    def __call__(self, inputs: NDArray[Any]) -> Any:
        return self._session.run(None, {"inputs": inputs})[0]
