"""ONNX Runtime's static quantizer as documented: QDQ, int8, weights per channel, min-max ranges.

python onnx_runtime_flow.py FLOAT.onnx CALIBRATION.npz QUANTIZED.onnx
"""

import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization

# The first whose DequantizeLinear has a scale for each channel.
LEAST_OPSET = 13


def session_of(model: Path) -> onnxruntime.InferenceSession:
    # Its fused kernels saturate on CPUs without VNNI, which is no fault of the quantizer.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options)


def feed(session: onnxruntime.InferenceSession, sample: Sequence[Any]) -> dict[str, np.ndarray]:
    return {each.name: np.asarray(x) for each, x in zip(session.get_inputs(), sample, strict=True)}


def onnx_runner(model: Path) -> Callable[[Sequence[np.ndarray]], list[np.ndarray]]:
    session = session_of(model)
    return lambda sample: session.run(None, feed(session, sample))


def quantize_statically(source: Path, samples: Iterable[Sequence[Any]], quantized: Path) -> None:
    model = onnx.load(source)
    if max(each.version for each in model.opset_import if not each.domain) < LEAST_OPSET:
        model = onnx.version_converter.convert_version(model, LEAST_OPSET)
    upgraded, prepared = (quantized.with_suffix(f".{x}.onnx") for x in ("upgraded", "prepared"))
    onnx.save(model, upgraded)
    quantization.quant_pre_process(upgraded, prepared, skip_symbolic_shape=True)
    session = session_of(prepared)
    feeds = (feed(session, each) for each in samples)

    class Reader(quantization.CalibrationDataReader):
        def get_next(self) -> Any:
            return next(feeds, None)

    quantization.quantize_static(prepared, quantized, Reader(), per_channel=True)


if __name__ == "__main__":
    source, calibration, quantized = map(Path, sys.argv[1:])
    with np.load(calibration) as arrays:
        columns = [arrays[f"input{index}"] for index in range(len(arrays))]
    quantize_statically(source, zip(*columns, strict=True), quantized)
