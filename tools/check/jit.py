"""`--runner=jit`: the check's one door to the passes. What lies behind it is under test."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tosa_py.check.reference_model import dtype_of
from tosa_py.ir.constants import Array
from tosa_py.ir.graph import functions
from tosa_py.ir.handles import Op
from tosa_py.ir.signature import arguments


def run_compiled(module: Op, name: str, samples: Sequence[Sequence[Array]]) -> list[list[Array]]:
    from tosa_py.passes.x86.jit.compiling import compile

    compiled = compile(module, function=name)
    dtypes = [dtype_of(each) for each in arguments(functions(module)[0])]
    runs = [compiled(*map(np.asarray, sample, dtypes)) for sample in samples]
    return [list(each) if isinstance(each, tuple) else [each] for each in runs]
