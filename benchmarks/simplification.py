"""The ops that run, and the bytes that they write, after MLIR, ONNX Runtime and `--tosa-simplify`.

    python benchmarks/simplification.py MODEL.mlirbc[.xz] ...

Each tool starts from the model as it is, and may remove transposes too. Constants and reshapes
count for nothing. Models that onnx_translation.py does not cover are left out.

The translation keeps convolutions NHWC, so ONNX Runtime cannot fold a batch norm into one, as it
does on a native export. Compare it with `tosa_py`, which folds none either, not with `fast_math`.
"""

import math
import sys
from pathlib import Path

import onnx

import peers
import tosa_py
from tables import Row, write_rows
from tosa_py.ir.handles import Op
from tosa_py.tools.stats.driver import measure

TOOLS = ("input", "mlir_inlined", "onnxruntime", "tosa_py", "fast_math")
_MLIR = (*peers.CLEAN_UP, peers.MLIR_PASS, *peers.CLEAN_UP)
# An Einsum only changes the layout around an ONNX convolution, which TOSA's does not need.
_FREE_NODES = ("Reshape", "Identity", "Unsqueeze", "Squeeze", "Einsum")


def work_left(model: Path) -> list[peers.Left] | None:
    module = tosa_py.read_module(model)
    graph = peers.optimized_by_onnxruntime(module.operation)
    if graph is None:
        return None
    left = [_work(module.operation)]
    peers.inline_resources(module.operation)
    left += [_work(peers.after_mlir_opt(module.operation, *_MLIR).operation), _onnx_work(graph)]
    for fast_math in (False, True):
        module = tosa_py.read_module(model)
        tosa_py.run(module, [tosa_py.Simplify(fast_math), tosa_py.MinimizeTransposes(), "cse"])
        left.append(_work(module.operation))
    return left


def _work(module: Op) -> peers.Left:
    measured = measure(module)
    written = {name: size for name, size in measured["op_bytes"].items() if size}
    return sum(measured["op_counts"][name] for name in written), sum(written.values())


def _onnx_work(graph: onnx.GraphProto) -> peers.Left:
    """`rsqrt` and `gather` become several nodes, of which only the last counts."""
    types = {each.name: each.type.tensor_type for each in (*graph.value_info, *graph.output)}
    inner = {node.input[1] for node in graph.node if node.op_type == "GatherND"}
    nodes = [node for node in graph.node if node.op_type not in (*_FREE_NODES, "Sqrt")]
    sizes = [peers.onnx_bytes(types[n.output[0]]) for n in nodes if n.output[0] not in inner]
    return len(sizes), sum(sizes)


def table(models: list[Path]) -> list[Row]:
    measured = {
        model.name.partition(".")[0]: left for model in models if (left := work_left(model))
    }
    rows: list[Row] = [["model", *(f"{x}_{unit}" for x in TOOLS for unit in ("ops", "bytes"))]]
    rows += [[name, *(cell for each in left for cell in each)] for name, left in measured.items()]

    def mean(tool: int, what: int) -> float:
        shares = [left[tool][what] / left[0][what] for left in measured.values()]
        return math.prod(shares) ** (1 / max(len(shares), 1))

    means = (f"{mean(tool, what):.0%}" for tool in range(len(TOOLS)) for what in (0, 1))
    return [*rows, [f"geometric mean of {len(measured)}", *means]]


if __name__ == "__main__":
    write_rows(table([Path(each) for each in sys.argv[1:]]))
