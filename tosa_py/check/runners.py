"""What can run the second module, besides the reference model. All of it is under test."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tosa_py.check.reference_model import dtype_of
from tosa_py.errors import Diagnostic, TosaPyError
from tosa_py.io.arm_tools import serialize
from tosa_py.ir.constants import Array
from tosa_py.ir.diagnostics import error_at
from tosa_py.ir.graph import copy_of, functions
from tosa_py.ir.handles import Op
from tosa_py.ir.signature import arguments, returned, set_symbol_name
from tosa_py.ir.types import static_shape_of
from tosa_py.vela.driver import Board, BoardError, run_vela
from tosa_py.vela.simulator.running import Simulator

Samples = Sequence[Sequence[Array]]
_ADVICE = (
    "the second module runs as it stands: run --tosa-prepare for this NPU first, and of a "
    "partitioned module name a piece with --function"
)


class Compiling:
    """`compiler` is such as `tosa_py.compile`."""

    def __init__(self, compiler: Callable[..., Any]) -> None:
        self._compiler = compiler

    def __call__(self, module: Op, name: str, samples: Samples) -> list[list[Array]]:
        compiled = self._compiler(module, function=name)
        dtypes = [dtype_of(each) for each in arguments(functions(module)[0])]
        runs = [compiled(*map(np.asarray, sample, dtypes)) for sample in samples]
        return [list(each) if isinstance(each, tuple) else [each] for each in runs]


class Simulating:
    """Vela, and then the simulator of its stream."""

    def __init__(self, board: Board) -> None:
        self.board = board
        #: What the last run took, and gave. It gave nothing if the stream was at fault.
        self.samples: Samples = []
        self.results: list[list[Array]] | None = None
        self.doubts: set[str] = set()

    def __call__(self, module: Op, name: str, samples: Samples) -> list[list[Array]]:
        self.samples, self.results = samples, None
        copy = copy_of(module)
        (main,) = functions(copy)
        set_symbol_name(main, "main")
        outputs = returned(main)
        if None in map(static_shape_of, [*arguments(main), *outputs]):
            raise error_at(main, "Vela needs static shapes; --tosa-fix-shapes gives them")
        try:
            simulator = Simulator(run_vela(serialize(copy), self.board).tflite)
        except BoardError:
            raise
        except TosaPyError as error:
            raise TosaPyError([*error.diagnostics, Diagnostic("note", _ADVICE)]) from None
        if len(simulator.program.outputs) != len(outputs):
            raise TosaPyError(f"Vela's file has {len(simulator.program.outputs)} results")
        self.results = [
            [
                array.astype(dtype_of(value)).reshape(static_shape_of(value) or ())
                for array, value in zip(simulator.run(sample), outputs, strict=True)
            ]
            for sample in samples
        ]
        self.doubts = simulator.doubts
        return self.results
