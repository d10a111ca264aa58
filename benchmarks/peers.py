"""The transposes that MLIR's pass, ONNX Runtime and our two passes leave in the same models.

    python benchmarks/peers.py MODEL.mlirbc[.xz] ...

Each tool starts from the model as it is. A figure is the number of transposes in the tool's output
and the bytes that they write. It needs the `benchmark` extra and `mlir-opt-22`.

- `mlir` is `mlir-opt-22 --tosa-reduce-transposes`, which cannot fold into a `dense_resource`.
- `mlir_inlined` is that pass at its best: every resource becomes a dense constant first, and
  constant folding, canonicalize and cse run before and after it.
- `onnxruntime` is ONNX Runtime's basic optimizer level, which holds its transpose optimizer, on the
  graph translated op for op. Convolutions and pools stay NHWC (see onnx_translation.py). Quantized
  and dynamic models are not translated.
- `reduce` and `minimize` are our passes with their default options, and nothing before or after.
"""

import argparse
import math
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import onnx
import onnxruntime

import tosa_py
from onnx_translation import NotCoveredError, translate
from tables import Row, write_rows
from tosa_py.ir.capi import is_resource
from tosa_py.ir.constants import CONSTANT_OPS, data_attribute, raw_attribute, read_raw
from tosa_py.ir.graph import walk
from tosa_py.ir.handles import Op
from tosa_py.ir.types import byte_size

# How many transposes, and the bytes that they write.
Left = tuple[int, int]

MLIR_OPT = "mlir-opt-22"
MLIR_PASS = "--tosa-reduce-transposes"
CLEAN_UP = ("--canonicalize", "--tosa-layerwise-constant-fold", "--canonicalize", "--cse")
TOOLS = ("input", "mlir", "mlir_inlined", "onnxruntime", "reduce", "minimize")


def transposes_left(model: Path) -> dict[str, Left | None]:
    """For each of TOOLS. None stands for a model that the tool cannot be given."""
    module = tosa_py.read_module(model)
    left: dict[str, Left | None] = {"input": _count(module.operation)}
    left["mlir"] = _count(after_mlir_opt(module.operation, MLIR_PASS).operation)
    by_onnxruntime = _after_onnxruntime(module.operation)
    inline_resources(module.operation)
    best = after_mlir_opt(module.operation, *CLEAN_UP, MLIR_PASS, *CLEAN_UP)
    left["mlir_inlined"] = _count(best.operation)
    left["onnxruntime"] = by_onnxruntime
    for name in ("reduce", "minimize"):
        module = tosa_py.read_module(model)
        tosa_py.run(module, f"tosa-{name}-transposes")
        left[name] = _count(module.operation)
    return left


def table(models: list[Path]) -> list[Row]:
    """A row for each model with transposes, and last the share of bytes that each tool leaves."""
    measured = [transposes_left(model) for model in models]
    rows: list[Row] = [["model", *(f"{x}_{unit}" for x in TOOLS for unit in ("count", "bytes"))]]
    for model, left in zip(models, measured, strict=True):
        name = model.name.removesuffix(".xz").removesuffix(".mlirbc")
        if left["input"] != (0, 0):
            rows.append([name, *(cell for tool in TOOLS for cell in left[tool] or ("", ""))])
    return [*rows, _means(measured)]


def _means(measured: list[dict[str, Left | None]]) -> Row:
    """Every column's mean is over the same models: those with transposes and with no gap."""
    sizes = [{key: each[1] for key, each in left.items() if each} for left in measured]
    compared = [size for size in sizes if len(size) == len(TOOLS) and size["input"]]
    row: Row = [f"geometric mean of {len(compared)}"]
    for tool in TOOLS:
        # Not statistics.geometric_mean, which refuses a share of 0.
        mean = math.prod((size[tool] / size["input"]) ** (1 / len(compared)) for size in compared)
        row += ["", f"{mean:.1%}" if compared else ""]
    return row


def _count(module: Op) -> Left:
    sizes = [byte_size(op.result) for op in walk(module) if op.name == "tosa.transpose"]
    return len(sizes), sum(sizes)


def inline_resources(module: Op) -> None:
    for op in walk(module):
        data = data_attribute(op)
        items = read_raw(data) if data is not None and is_resource(data) else None
        if items is not None:
            op.attributes[CONSTANT_OPS[op.name]] = raw_attribute(items, data.type.element_type)


def after_mlir_opt(module: Op, *flags: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        before, after = Path(folder, "before.mlirbc"), Path(folder, "after.mlir")
        with before.open("wb") as file:
            module.write_bytecode(file)
        no_weights = "--mlir-elide-elementsattrs-if-larger=16"
        command = [MLIR_OPT, str(before), *flags, no_weights, "-o", str(after)]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise tosa_py.TosaPyError(f"{MLIR_OPT} failed:\n{done.stderr[:2000]}")
        return tosa_py.read_module(after)


def optimized_by_onnxruntime(module: Op) -> onnx.GraphProto | None:
    try:
        model = translate(module)
    except NotCoveredError:
        return None
    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(Path(folder, "optimized.onnx"))
        # Weights go to a file of their own, which is never read.
        options.add_session_config_entry(
            "session.optimized_model_external_initializers_file_name", "weights"
        )
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        optimized = onnx.load(options.optimized_model_filepath, load_external_data=False)
    return onnx.shape_inference.infer_shapes(optimized).graph


def _after_onnxruntime(module: Op) -> Left | None:
    if (graph := optimized_by_onnxruntime(module)) is None:
        return None
    types = {each.name: each.type.tensor_type for each in (*graph.value_info, *graph.output)}
    written = [types[node.output[0]] for node in graph.node if node.op_type == "Transpose"]
    return len(written), sum(map(onnx_bytes, written))


def onnx_bytes(tensor: onnx.TypeProto.Tensor) -> int:
    if not tensor.HasField("shape") or not all(dim.dim_value for dim in tensor.shape.dim):
        raise tosa_py.TosaPyError("ONNX Runtime left a tensor of unknown size")
    elements = math.prod(dim.dim_value for dim in tensor.shape.dim)
    return elements * onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type).itemsize


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="+", type=Path)
    try:
        write_rows(table(parser.parse_args().models))
    except (tosa_py.TosaPyError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
