"""Passes by name. A built-in pass is imported only when it is asked for."""

from __future__ import annotations

import importlib
from typing import TypeVar

from tosa_py.errors import TosaPyError
from tosa_py.pipeline.definition import PassDefinition

P = TypeVar("P", bound=type[PassDefinition])

# Pass name -> module below tosa_py.passes, and class.
BUILT_IN = {
    "tosa-fix-shapes": ("shapes.fixing", "FixShapes"),
    "tosa-reduce-transposes": ("transposes.reduce", "ReduceTransposes"),
    "tosa-minimize-transposes": ("transposes.minimize", "MinimizeTransposes"),
    "tosa-legalize": ("legalize.legalize", "Legalize"),
    "tosa-simplify": ("simplify.simplify", "Simplify"),
    "tosa-fold-batch-norm": ("simplify.batch_norm", "FoldBatchNorm"),
    "tosa-strip-qdq": ("qdq.strip", "StripQdq"),
    "tosa-adaptive-qdq": ("qdq.adaptive", "AdaptiveQdq"),
    "tosa-quantize": ("quantize.quantize", "Quantize"),
    "tosa-qdq-to-integer": ("integer.to_integer", "QdqToInteger"),
    "tosa-x86-kernels": ("cpu.kernels", "X86Kernels"),
    "tosa-weights-as-inputs": ("weights.as_inputs", "WeightsAsInputs"),
    "tosa-inline-weights": ("weights.inline", "InlineWeights"),
    "tosa-partition": ("partition.partition", "Partition"),
    "tosa-tune": ("ethos_u.tuning.tune", "Tune"),
    "tosa-prepare": ("prepare.prepare", "Prepare"),
    "tosa-sink-constants": ("prepare.sinking", "SinkConstants"),
    "tosa-report-unsupported": ("prepare.unsupported", "ReportUnsupported"),
}

_registered: dict[str, type[PassDefinition]] = {}


def register_pass(pass_class: P) -> P:
    """Class decorator: make a pass available by its `name`, in pipelines and as a flag."""
    name = getattr(pass_class, "name", None)
    if not issubclass(pass_class, PassDefinition) or not isinstance(name, str):
        raise TosaPyError(f"{pass_class.__name__} must derive from tosa_py.Pass and have a name")
    if name in BUILT_IN or name in _registered:
        raise TosaPyError(f"a pass named '{name}' exists already")
    _registered[name] = pass_class
    return pass_class


def pass_names() -> list[str]:
    return [*BUILT_IN, *_registered]


def find_pass(name: str) -> type[PassDefinition] | None:
    if name not in BUILT_IN:
        return _registered.get(name)
    module, class_name = BUILT_IN[name]
    return getattr(importlib.import_module(f"tosa_py.passes.{module}"), class_name)
