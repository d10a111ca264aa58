"""Compiler passes for MLIR's TOSA dialect. The names in `__all__` are the public API."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from tosa_py.check.comparing import Comparison, compare
    from tosa_py.errors import Diagnostic, TosaPyError, TosaPyWarning
    from tosa_py.frontends.onnx.importing import from_onnx
    from tosa_py.frontends.pytorch.importing import from_torch
    from tosa_py.frontends.saving import write_module
    from tosa_py.io.reading import read_module
    from tosa_py.io.weight_arguments import load_weights
    from tosa_py.ir.builder import Builder
    from tosa_py.ir.traits import ELEMENTWISE_OPS
    from tosa_py.passes.integer.to_integer import QdqToInteger
    from tosa_py.passes.legalize.legalize import Legalize
    from tosa_py.passes.partition.partition import Partition
    from tosa_py.passes.prepare.prepare import Prepare
    from tosa_py.passes.qdq.adaptive import AdaptiveQdq
    from tosa_py.passes.qdq.strip import StripQdq
    from tosa_py.passes.quantize.quantize import Quantize
    from tosa_py.passes.simplify.batch_norm import FoldBatchNorm
    from tosa_py.passes.simplify.simplify import Simplify
    from tosa_py.passes.transposes.minimize import MinimizeTransposes
    from tosa_py.passes.transposes.reduce import ReduceTransposes
    from tosa_py.passes.transposes.rules import LayoutChanges, layout_rule
    from tosa_py.passes.weights.as_inputs import WeightsAsInputs
    from tosa_py.passes.weights.inline import InlineWeights
    from tosa_py.pipeline.options import option
    from tosa_py.pipeline.passes import Pass
    from tosa_py.pipeline.plugins import load_plugin
    from tosa_py.pipeline.registry import register_pass
    from tosa_py.pipeline.report import Report
    from tosa_py.pipeline.runner import Result, run
    from tosa_py.rewrite.legalizations import legalization
    from tosa_py.rewrite.patterns import PatternSet
    from tosa_py.rewrite.site import Decline, Site
    from tosa_py.runtime.compiling import compile
    from tosa_py.targets import Target, register_target
    from tosa_py.vela.driver import Board

__all__ = [
    "ELEMENTWISE_OPS",
    "AdaptiveQdq",
    "Board",
    "Builder",
    "Comparison",
    "Decline",
    "Diagnostic",
    "FoldBatchNorm",
    "InlineWeights",
    "LayoutChanges",
    "Legalize",
    "MinimizeTransposes",
    "Partition",
    "Pass",
    "PatternSet",
    "Prepare",
    "QdqToInteger",
    "Quantize",
    "ReduceTransposes",
    "Report",
    "Result",
    "Simplify",
    "Site",
    "StripQdq",
    "Target",
    "TosaPyError",
    "TosaPyWarning",
    "WeightsAsInputs",
    "compare",
    "compile",
    "from_onnx",
    "from_torch",
    "layout_rule",
    "legalization",
    "load_plugin",
    "load_weights",
    "option",
    "read_module",
    "register_pass",
    "register_target",
    "run",
    "write_module",
]

# Names load on first use, so a command imports only the passes that it runs.
_HOMES = {
    "errors": ("Diagnostic", "TosaPyError", "TosaPyWarning"),
    "ir.builder": ("Builder",),
    "check.comparing": ("Comparison", "compare"),
    "vela.driver": ("Board",),
    "ir.traits": ("ELEMENTWISE_OPS",),
    "pipeline.options": ("option",),
    "pipeline.passes": ("Pass",),
    "pipeline.plugins": ("load_plugin",),
    "pipeline.registry": ("register_pass",),
    "pipeline.report": ("Report",),
    "pipeline.runner": ("Result", "run"),
    "rewrite.patterns": ("PatternSet",),
    "rewrite.site": ("Decline", "Site"),
    "io.reading": ("read_module",),
    "frontends.pytorch.importing": ("from_torch",),
    "frontends.onnx.importing": ("from_onnx",),
    "frontends.saving": ("write_module",),
    "passes.transposes.reduce": ("ReduceTransposes",),
    "passes.transposes.minimize": ("MinimizeTransposes",),
    "passes.transposes.rules": ("LayoutChanges", "layout_rule"),
    "passes.legalize.legalize": ("Legalize",),
    "passes.quantize.quantize": ("Quantize",),
    "passes.simplify.batch_norm": ("FoldBatchNorm",),
    "passes.simplify.simplify": ("Simplify",),
    "rewrite.legalizations": ("legalization",),
    "passes.qdq.strip": ("StripQdq",),
    "passes.qdq.adaptive": ("AdaptiveQdq",),
    "passes.integer.to_integer": ("QdqToInteger",),
    "passes.weights.as_inputs": ("WeightsAsInputs",),
    "passes.weights.inline": ("InlineWeights",),
    "io.weight_arguments": ("load_weights",),
    "passes.partition.partition": ("Partition",),
    "passes.prepare.prepare": ("Prepare",),
    "runtime.compiling": ("compile",),
    "targets": ("Target", "register_target"),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"tosa_py.{home}"), name)
    raise AttributeError(f"module 'tosa_py' has no attribute '{name}'")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
