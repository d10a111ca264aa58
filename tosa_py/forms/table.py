"""The integer form of each float op.

`--tosa-quantize` reads here where an op needs a Q, and `--tosa-qdq-to-integer` how to lower it.
Pointwise ops that together are a function of one tensor become a `table`, with or without a row.
A softmax and a norm are layers of several ops, which `analysis/layers.py` finds.
"""

from __future__ import annotations

from enum import Enum, auto

from tosa_py.analysis.moves import DATA_MOVEMENT
from tosa_py.ir.attributes import enum_attr
from tosa_py.ir.handles import Op
from tosa_py.ir.traits import CONVOLUTION_OPS


class Form(Enum):
    """Each has one lowering."""

    MOVEMENT = auto()
    #: Elements from places that data decides, or from several places each.
    LOOKUP = auto()
    EXTREMUM = auto()
    CONCAT = auto()
    PAD = auto()
    SELECT = auto()
    CAST = auto()
    NEGATE = auto()
    CLAMP = auto()
    #: Of two operands that are brought to one scale.
    ALIGNED = auto()
    PRODUCT = auto()
    RECIPROCAL = auto()
    CONTRACTION = auto()
    SUM = auto()
    AVERAGE = auto()
    INTERPOLATION = auto()


def _each(names: str, form: Form) -> dict[str, Form]:
    return {f"tosa.{name}": form for name in names.split()}


FORMS = {
    **dict.fromkeys(DATA_MOVEMENT, Form.MOVEMENT),
    **_each("gather resize", Form.LOOKUP),
    **_each("max_pool2d reduce_max reduce_min", Form.EXTREMUM),
    "tosa.concat": Form.CONCAT,
    "tosa.pad": Form.PAD,
    "tosa.select": Form.SELECT,
    "tosa.cast": Form.CAST,
    "tosa.negate": Form.NEGATE,
    "tosa.clamp": Form.CLAMP,
    **_each("add sub maximum minimum", Form.ALIGNED),
    "tosa.mul": Form.PRODUCT,
    **_each("reciprocal rsqrt", Form.RECIPROCAL),
    **dict.fromkeys([*CONVOLUTION_OPS, "tosa.matmul"], Form.CONTRACTION),
    "tosa.reduce_sum": Form.SUM,
    "tosa.avg_pool2d": Form.AVERAGE,
}
CONTRACTIONS = frozenset(name for name, form in FORMS.items() if form is Form.CONTRACTION)

#: The result holds elements of the first operand, so it is as well rounded as that.
PICKING = frozenset({Form.MOVEMENT, Form.LOOKUP, Form.EXTREMUM})
#: These ask their operands for the integers that their reader wants, so those need no Q.
PASSING = frozenset({Form.MOVEMENT, Form.CONCAT, Form.SELECT})
#: These need no rescale if the result has the scale of the operands.
SHARING = frozenset({Form.CONCAT, Form.PAD, Form.CLAMP, Form.INTERPOLATION})
#: These only change the integers that their operand is asked for, and make no op.
LINEAR = frozenset({Form.CAST, Form.NEGATE, Form.CLAMP})
#: So do these, if one operand is a constant.
LINEAR_WITH_CONSTANT = frozenset({Form.ALIGNED, Form.PRODUCT})

#: Floats that have integer forms. A model in narrower ones is steps away from its true results.
REALS = ("f32", "f64")
# Their slope is bounded, so 512 pieces follow them over the whole range of an accumulator.
_SMOOTH_CURVES = frozenset(f"tosa.{name}" for name in ("abs", "erf", "sigmoid", "tanh"))
#: These are steep near 0, so small inputs matter as much as large ones.
POLES = frozenset(f"tosa.{name}" for name in ("log", "pow", "reciprocal", "rsqrt"))
#: A divisor that one of these computes may come near 0, where only a rounded one has a form.
THROUGH_ZERO = frozenset(f"tosa.{name}" for name in ("pow", "log", "tanh", "erf", "sin", "cos"))


def form_of(op: Op) -> Form | None:
    if op.name == "tosa.resize" and enum_attr(op, "mode") == "BILINEAR":
        return Form.INTERPOLATION
    return FORMS.get(op.name)


def is_smooth(op: Op) -> bool:
    """Whether a table that includes the op can read a value that no Q has rounded."""
    return op.name in _SMOOTH_CURVES or form_of(op) in LINEAR | LINEAR_WITH_CONSTANT
