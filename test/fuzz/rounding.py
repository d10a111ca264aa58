"""How far rounding alone may move each element of a function's results.

No fixed tolerance will do: a sum may cancel, and a `floor` or a comparison turns a last bit into a
whole step. So the evaluator runs again and again, with noise on each op that TOSA lets round.
"""

from unittest import mock

import numpy as np

from tosa_py.evaluate import Interpreter, interpreter, ops
from tosa_py.ir.constants import float_info
from tosa_py.ir.traits import CONVOLUTION_OPS
from tosa_py.ir.types import element_of, is_float


def _named(names):
    return {f"tosa.{name}" for name in names.split()}


_FUNCTIONS = _named("cos erf exp log pow reduce_product rsqrt sigmoid sin tanh")
_SUMS = CONVOLUTION_OPS | _named("matmul reduce_sum")
_MEANS, _FFTS = _named("avg_pool2d resize"), _named("fft2d rfft2d")
# They may give either zero.
_CHOICES = _named("clamp maximum minimum reduce_max reduce_min max_pool2d")
_RUNS = 32
# The noise of several ops seldom adds up to its bound.
_MARGIN = 4


def _with_noise(function, inputs, random):
    def prepare(op):
        run = ops.prepare_op(op)

        def step(arrays):
            found = run(arrays)
            may_round = op.name in _FUNCTIONS | _SUMS | _MEANS | _FFTS | _CHOICES
            if not (may_round and is_float(element_of(op.results[0]))):
                return found
            return [_noisy(each, _magnitude(op, run, arrays, each), random) for each in found]

        return step

    with mock.patch.object(interpreter, "prepare_op", prepare):
        return Interpreter(function).run(inputs)


def _magnitude(op, run, arrays, result):
    """What the op's rounding errors are in proportion to."""
    if op.name in ("tosa.cos", "tosa.sin"):  # TOSA bounds their absolute error
        return np.minimum(_sizes(arrays[0]).astype(float), 1) + _sizes(result)
    if op.name == "tosa.tanh" and result.dtype == np.float32:
        return _sizes(result).astype(float) + 0.25  # near 0, the reference model is off by 9e-8
    if op.name in _FUNCTIONS | _CHOICES:
        return _sizes(result).astype(float) * (op.name in _FUNCTIONS)
    # Whether an infinity meets a weight of 0, and so gives NaN, depends on the algorithm.
    if op.name in _FFTS:
        return sum(np.abs(each).sum((1, 2), keepdims=True) for each in arrays).astype(float)
    if op.name == "tosa.resize":
        is_bilinear = "BILINEAR" in str(op.attributes["mode"])
        return np.abs(arrays[0]).max((1, 2), keepdims=True).astype(float) if is_bilinear else 0
    sizes = list(map(_sizes, arrays))
    total = run(sizes)[0].astype(float)
    is_whole = op.name in _SUMS and all((np.floor(each) == each).all() for each in sizes)
    return total * (not is_whole or total > 1 / float(float_info(result.dtype).eps))


def _sizes(array):
    return np.where(np.isfinite(array), np.abs(array), np.zeros((), array.dtype))


def _noisy(array, magnitude, random):
    info, numbers = float_info(array.dtype), array.astype(float)
    # Narrow floats are computed in f32, and only their last rounding counts.
    units = 4 if array.itemsize >= 4 else 1
    bound = float(info.eps) * magnitude + float(info.smallest_subnormal) * (magnitude > 0)
    share = random.uniform(-1, 1, array.shape) * (random.random(array.shape) < 0.8)
    moved = numbers + units * bound * share
    spread = array.shape if random.random() < 0.5 else ()
    anything = random.choice([np.nan, 0, np.inf, -np.inf], spread)
    moved = np.where(np.isfinite(magnitude), moved, anything)
    return np.where(moved == 0, random.choice([0.0, -0.0], array.shape), moved).astype(array.dtype)


def _distance(one, other):
    """Integers are equal, or infinitely far apart."""
    is_same = (one == other) | ((one != one) & (other != other))
    apart = np.inf if one.dtype.kind in "iub" else np.abs(one.astype(float) - other.astype(float))
    return np.where(is_same, 0, np.where(np.isnan(apart), np.inf, apart))


@np.errstate(all="ignore")
def unexplained(function, inputs, expected, actual):
    """By the result's index, a mask of the differences that rounding cannot have made."""
    left = dict(enumerate(map(_distance, expected, actual)))
    random, plain = np.random.default_rng(0), None
    for _ in range(_RUNS):
        if not (left := {index: apart for index, apart in left.items() if apart.any()}):
            break
        plain = plain or Interpreter(function).run(inputs)
        noisy = _with_noise(function, inputs, random)
        for index, apart in left.items():
            apart[apart <= _MARGIN * _distance(plain[index], noisy[index])] = 0
    return {index: apart > 0 for index, apart in left.items() if apart.any()}
