"""The evaluator against Arm's reference model: every op, and integers bit for bit."""

import re

import numpy as np
import pytest

import tosa_py
from support import parse, results_of
from support.inspecting import arguments, at_each, dtype_of, element_of, functions, walk


class Cases:
    """One function that returns the result of each op. Operands are a name and a type."""

    def __init__(self):
        self.random = np.random.default_rng(0)
        self.lines, self.arguments, self.inputs, self.results = [], [], [], []

    def input(self, type_, low=None, high=None, nans=False):
        *dims, element = type_.split("x")
        shape, dtype = tuple(map(int, dims)), dtype_of(element)
        if element == "i1":
            array = self.random.random(shape) < 0.6
        elif dtype.kind == "i":
            limits = np.iinfo(dtype)
            low, high = (limits.min, limits.max) if low is None else (low, high)
            array = self.random.integers(low, high, shape, endpoint=True)
            array.flat[:2] = low, high
        else:
            array = self.random.uniform(-3 if low is None else low, high or 3, shape)
            array[self.random.random(shape) < 0.3 * nans] = np.nan
        self.inputs.append(array.astype(dtype))
        self.arguments.append((f"%a{len(self.arguments)}", f"tensor<{type_}>"))
        return self.arguments[-1]

    def _define(self, text, type_):
        name = f"%c{len(self.lines)}"
        self.lines.append(f"{name} = {text} : () -> {type_}")
        return name, type_

    def const(self, numbers, element):
        numbers = np.atleast_1d(numbers)
        type_ = f"tensor<{'x'.join(map(str, numbers.shape))}x{element}>"
        return self._define(
            f'"tosa.const"() {{values = dense<{numbers.tolist()}> : {type_}}}', type_
        )

    def zero(self, element, number=0):
        return self.const(number if element == "i8" else 0.0 if "f" in element else 0, element)

    def shape(self, *dims):
        values = f"dense<{list(dims)}> : tensor<{len(dims)}xindex>"
        return self._define(f"tosa.const_shape {{values = {values}}}", f"!tosa.shape<{len(dims)}>")

    def op(self, name, operands, types, attributes=""):
        types = [f"tensor<{each}>" for each in types.split()]
        names = [f"%{name}.{len(self.lines)}.{index}" for index in range(len(types))]
        values, given = (", ".join(each) for each in zip(*operands, strict=True))
        attributes = re.sub(r"\[(.*?)\]", r"array<i64: \1>", attributes)
        signature = f"({given}) -> ({', '.join(types)})"
        self.lines.append(
            f'{", ".join(names)} = "tosa.{name}"({values}) {{{attributes}}} : {signature}'
        )
        self.results += zip(names, types, strict=True)

    def check(self, tolerance=1e-5):
        names, types = (", ".join(each) for each in zip(*self.results, strict=True))
        arguments = ", ".join(map(": ".join, self.arguments))
        body = "\n".join([*self.lines, f"return {names} : {types}"])
        module = parse(f"func.func @main({arguments}) -> ({types}) {{\n{body}\n}}")
        theirs, ours = results_of(module, self.inputs), evaluated(module, self.inputs)
        for result, actual, expected in zip(self.results, ours, theirs, strict=True):
            assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), result
            if actual.dtype.kind in "iub":
                np.testing.assert_array_equal(actual, expected, str(result))
            else:
                pair = actual.astype(float), expected.astype(float)
                np.testing.assert_allclose(*pair, tolerance, tolerance, err_msg=str(result))


def evaluated(module, inputs):
    """What a pattern finds the results to be, once the arguments are constants."""
    (function,) = functions(module.operation)
    builder = tosa_py.Builder(walk(function)[1])
    for argument, array in zip(arguments(function), inputs, strict=True):
        argument.replace_all_uses_with(builder.constant(array, element_of(argument)))
    found = at_each(module, "func.return", lambda site: list(map(site.evaluate, site.operands)))
    return found.popitem()[1]


@pytest.fixture
def c():
    return Cases()


@pytest.mark.parametrize(("e", "tolerance"), [("f32", 1e-5), ("f16", 2e-3)])
def test_float_pointwise(c, e, tolerance):
    t = f"4x16x{e}"
    x, y, positive = c.input(t), c.input(f"1x16x{e}"), c.input(t, 0.1)
    for name in ("abs", "ceil", "floor", "cos", "sin", "exp", "erf", "tanh", "sigmoid"):
        c.op(name, [x], t)
    for name in ("log", "rsqrt", "reciprocal"):
        c.op(name, [positive], t)
    for name in ("add", "sub", "pow"):
        c.op(name, [positive, y], t)
    for name in ("equal", "greater", "greater_equal"):
        c.op(name, [x, y], "4x16xi1")
    c.op("mul", [x, y, c.zero("i8")], t)
    c.op("negate", [x, c.zero(e), c.zero(e)], t)
    c.op("select", [c.input("4x1xi1"), x, y], t)
    for target in ("i8", "i16", "i32", "f16" if e == "f32" else "f32"):
        c.op("cast", [c.input(t, -300, 300)], f"4x16x{target}")
    c.op("cast", [c.const([0.5, 1.5, 2.5, -0.5, -1.5], e)], "5xi8")
    c.check(tolerance)


@pytest.mark.parametrize("mode", ["PROPAGATE", "IGNORE"])
def test_nan_modes(c, mode):
    t, mode = "2x6x6x2xf32", f"nan_mode = #tosa.nan_mode<{mode}>"
    x, y = c.input(t, nans=True), c.input(t, nans=True)
    c.op("clamp", [x], t, f"min_val = -1.0 : f32, max_val = 2.0 : f32, {mode}")
    c.op("argmax", [x], "2x6x2xi32", f"axis = 1 : i32, {mode}")
    for name in ("max", "min"):
        c.op(f"{name}imum", [x, y], t, mode)
        c.op(f"reduce_{name}", [x], "2x6x6x1xf32", f"axis = 3 : i32, {mode}")
    c.op("max_pool2d", [x], t, f"kernel = [2, 2], stride = [1, 1], pad = [1, 0, 0, 1], {mode}")
    c.check()


def test_integer_pointwise(c):
    for bits in (8, 16, 32):
        e = f"i{bits}"
        t = f"64x{e}"
        x, y, amount = c.input(t), c.input(t), c.input(t, 0, bits - 1)
        small = c.input(t, -40000, 40000) if bits == 32 else x
        for name in ("bitwise_and", "bitwise_or", "bitwise_xor"):
            c.op(name, [x, y], t)
        for name in ("logical_left_shift", "logical_right_shift"):
            c.op(name, [x, amount], t)
        for rounds in ("true", "false"):
            c.op("arithmetic_right_shift", [x, amount], t, f"round = {rounds}")
        c.op("bitwise_not", [x], t)
        c.op("mul", [x, y, c.zero("i8")], "64xi32")
        c.op("negate", [small, c.zero(e, 5), c.zero(e, -9)], t)
        for target in {"i1", "i8", "i16", "i32", "f32"} - {e}:
            c.op("cast", [x], f"64x{target}")
        c.op("cast", [c.input("64xi1")], t)
        if bits < 32:
            c.op("clamp", [x], t, f"min_val = -7 : {e}, max_val = 90 : {e}")
    divisor = c.const([-7, 3] * 32, "i32")
    for name in ("add", "sub", "intdiv", "maximum", "minimum"):
        c.op(name, [small, divisor], t)
    c.op("abs", [small], t)
    c.op("mul", [small, x, c.const(20, "i8")], t)
    for each in (x, amount):
        c.op("clz", [each], t)
    for name in ("logical_and", "logical_or", "logical_xor"):
        c.op(name, [c.input("64xi1"), c.input("64xi1")], "64xi1")
    c.op("logical_not", [c.input("64xi1")], "64xi1")
    c.op("table", [c.input("64xi8"), c.const(c.random.integers(-128, 128, 256), "i8")], "64xi8")
    c.op("table", [c.input("64xi16"), c.const(c.random.integers(-9999, 9999, 513), "i16")], t)
    c.check()


def rescale(c, x, e, target, shifts, mode="SINGLE", wide=True, unsigned=""):
    bits = 32 if wide else 16
    multipliers = c.random.integers(2 ** (bits - 2), 2 ** (bits - 1), len(shifts))
    parameters = [c.const(multipliers, f"i{bits}"), c.const(shifts, "i8")]
    flags = {"scale32": wide, "per_channel": len(shifts) > 1}
    flags |= {f"{side}_unsigned": side == unsigned for side in ("input", "output")}
    attributes = "".join(f"{name} = {str(flag).lower()}, " for name, flag in flags.items())
    attributes += f"rounding_mode = #tosa.rounding_mode<{mode}_ROUND>"
    operands = [x, *parameters, c.zero(e, -100), c.zero(target, -7)]
    c.op("rescale", operands, f"256x2x{target}", attributes)


def test_rescale(c):
    for mode in ("SINGLE", "DOUBLE"):
        for target in ("i8", "i16", "i32"):
            for shifts in ([33], [30, 40]):
                rescale(c, c.input("256x2xi32", -50000, 50000), "i32", target, shifts, mode)
    rescale(c, c.input("256x2xi16"), "i16", "i8", [22], wide=False)
    for side in ("input", "output"):
        rescale(c, c.input("256x2xi8"), "i8", "i8", [31], unsigned=side)
    c.check()


@pytest.mark.parametrize(
    ("e", "w", "acc"), [("f32",) * 3, ("i8", "i8", "i32"), ("i16", "i8", "i48")]
)
def test_contractions(c, e, w, acc):
    def conv(name, x, weight, result, attributes):
        bias = np.arange(int(result.split("x")[-1])) * (1.5 if e == "f32" else 1000)
        operands = [c.input(f"{x}x{e}"), c.input(f"{weight}x{w}"), c.const(bias, acc)]
        operands += [c.zero(e, -3), c.zero(w, 4)]
        c.op(name, operands, f"{result}x{acc}", f"{attributes}, acc_type = {acc}")

    window = "pad = [1, 1, 2, 0], stride = [2, 1], dilation = [1, 2]"
    conv("conv2d", "2x7x6x3", "4x3x2x3", "2x4x6x4", window)
    conv("depthwise_conv2d", "2x7x6x3", "3x2x3x2", "2x4x6x6", window)
    window = "pad = [0, 1, 1, 0, 0, 0], stride = [1, 2, 1], dilation = [1, 1, 2]"
    conv("conv3d", "1x3x4x5x2", "3x2x3x2x2", "1x3x2x3x3", window)
    window = "out_pad = [-1, 2, 0, -1], stride = [2, 3]"
    conv("transpose_conv2d", "2x3x4x2", "3x3x2x2", "2x8x10x3", window)
    matrices = c.input(f"2x3x5x{e}"), c.input(f"2x5x4x{e}")
    c.op("matmul", [*matrices, c.zero(e, 9), c.zero(e, -128)], f"2x3x4x{acc}")
    c.check()


@pytest.mark.parametrize(("e", "acc"), [("f32", "f32"), ("i8", "i32"), ("i16", "i48")])
def test_windows_and_movement(c, e, acc):
    x = c.input(f"2x5x4x3x{e}")
    window = "kernel = [3, 2], stride = [2, 1], pad = [1, 1, 0, 1]"
    c.op("max_pool2d", [x], f"2x3x4x3x{e}", window)
    window += f", acc_type = {acc.replace('48', '32')}"
    c.op("avg_pool2d", [x, c.zero(e, 3), c.zero(e, -20)], f"2x3x4x3x{e}", window)
    for mode, result in (("NEAREST_NEIGHBOR", e), ("BILINEAR", acc)):
        geometry = c.shape(4, 2, 3, 1), c.shape(-1, 0), c.shape(1, 1)
        c.op("resize", [x, *geometry], f"2x10x11x3x{result}", f"mode = #tosa.resize_mode<{mode}>")
    c.op("argmax", [x], "2x5x3xi32", "axis = 2 : i32")
    for name in ("reduce_max", "reduce_min", *(["reduce_sum", "reduce_product"] * (e == "f32"))):
        c.op(name, [x], f"2x1x4x3x{e}", "axis = 1 : i32")
    c.op("identity", [x], f"2x5x4x3x{e}")
    c.op("reverse", [x], f"2x5x4x3x{e}", "axis = 1 : i32")
    c.op("concat", [x, c.input(f"2x1x4x3x{e}")], f"2x6x4x3x{e}", "axis = 1 : i32")
    c.op("transpose", [x], f"4x2x3x5x{e}", "perms = array<i32: 2, 0, 3, 1>")
    c.op("reshape", [x, c.shape(10, 12)], f"10x12x{e}")
    c.op("slice", [x, c.shape(1, 2, 0, 1), c.shape(1, 2, 4, 2)], f"1x2x4x2x{e}")
    c.op("tile", [c.input(f"1x3x{e}"), c.shape(2, 3)], f"2x9x{e}")
    c.op("pad", [c.input(f"2x3x{e}"), c.shape(1, 0, 2, 1), c.zero(e, 7)], f"3x6x{e}")
    rows, indices = c.input(f"2x4x3x{e}"), c.const([[3, 0], [1, 2]], "i32")
    c.op("gather", [rows, indices], f"2x2x3x{e}")
    c.op("scatter", [rows, indices, c.input(f"2x2x3x{e}")], f"2x4x3x{e}")
    c.check()


def test_other_reductions_and_ffts(c):
    for name in ("reduce_all", "reduce_any"):
        c.op(name, [c.input("16x2xi1")], "16x1xi1", "axis = 1 : i32")
    c.op("reduce_sum", [c.input("4x5xi32", -9999, 9999)], "1x5xi32", "axis = 0 : i32")
    t = "2x4x8xf32"
    for inverse in ("true", "false"):
        c.op("fft2d", [c.input(t), c.input(t)], f"{t} {t}", f"inverse = {inverse}")
    c.op("rfft2d", [c.input(t)], "2x4x5xf32 2x4x5xf32")
    c.check(1e-4)


def test_an_fft_does_not_overflow_on_its_way_to_a_finite_result():
    whole, half = "tensor<1x1x16xf64>", "tensor<1x1x9xf64>"
    module = parse(f"""func.func @main(%x: {whole}, %y: {whole}) -> ({whole}, {half}) {{
      %0:2 = tosa.fft2d %x, %y {{inverse = false}} : ({whole}, {whole}) -> ({whole}, {whole})
      %1:2 = tosa.rfft2d %x : ({whole}) -> ({half}, {half})
      return %0#0, %1#0 : {whole}, {half} }}""")
    size, x = 1.7e308, np.zeros((1, 1, 16))
    x[..., 1] = size
    expected = np.cos(np.arange(16) * np.pi / 8)
    for found in evaluated(module, [x, np.zeros_like(x)]):
        np.testing.assert_allclose(found.ravel() / size, expected[: found.size], atol=1e-14)
