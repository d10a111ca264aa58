"""Rules that multiply more of the input by 0 need `fast-math`."""

import numpy as np
import pytest

import tosa_py
from support import parse, results_of
from support.qdq import Graph

WINDOWS = {
    "conv2d": "pad = array<i64: 0, 0, 0, 0>, dilation = array<i64: 1, 1>",
    "transpose_conv2d": "out_pad = array<i64: 0, 0, 0, 0>",
}
RULES = {"conv2d": "stride-to-channels", "transpose_conv2d": "transpose-conv-to-conv2d"}


def strided(name, kernel, element):
    g, size = Graph(), 2 + kernel if name == "conv2d" else 4
    x = g.cast(g.argument([1, size, size, 1], element), "f32")
    constants = map(g.constant, (np.ones([1, kernel, kernel, 1]), [0], [0], [0]))
    side = 2 if name == "conv2d" else 6 + kernel
    attributes = f"{WINDOWS[name]}, stride = array<i64: 2, 2>, acc_type = f32"
    return g.text(g.op(name, x, *constants, shape=[1, side, side, 1], attributes=attributes)), size


@pytest.mark.parametrize("name", RULES)
@pytest.mark.parametrize(
    ("kernel", "element", "fast_math", "applies"),
    [(3, "f32", False, 0), (3, "f32", True, 1), (2, "f32", False, 1), (3, "i8", False, 1)],
)
def test_zero_taps(name, kernel, element, fast_math, applies, tmp_path):
    (tmp_path / "t.toml").write_text("[limits.stride]\nrequire.stride = 1")
    text, size = strided(name, kernel, element)
    module = parse(text)
    result = tosa_py.run(module, tosa_py.Legalize(target=tmp_path / "t.toml", fast_math=fast_math))
    assert result.statistics["tosa-legalize"][RULES[name]] == applies
    x = np.ones([1, size, size, 1], np.float32 if element == "f32" else np.int8)
    x[0, 3, 3] = np.inf if element == "f32" and not fast_math else 5
    np.testing.assert_array_equal(results_of(module, [x]), results_of(parse(text), [x]))
