"""TOSA on numpy: one op with `evaluate_op`, a whole function with `Interpreter`.

Where TOSA leaves a result open, a cast of NaN gives 0, and `pow` of a negative base is numpy's.
"""

from tosa_py.evaluate.interpreter import Interpreter, Observer
from tosa_py.evaluate.ops import can_evaluate, evaluate_op, is_pointwise

__all__ = ["Interpreter", "Observer", "can_evaluate", "evaluate_op", "is_pointwise"]
