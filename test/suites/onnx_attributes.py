"""Cases with seeded attributes and shapes, for ops whose shipped cases try few combinations."""

import numpy as np
from onnx import ValueInfoProto, helper

from suites.onnx_cases import Case

_EQUATIONS = (
    *("ij,jk", "ij,kj->ki", "bij,bjk->bik", "bhid,bhjd->bhij", "ii->i", "ii", "ij->", "ji", "i,i"),
    *("i,j", "ij,ij->i", "...ij,...jk", "i...,i...->...", "ij,jk,kl->il", "ijk,j->ik", "ij,k->k"),
)


class _Draw:
    def __init__(self, seed):
        self._random = np.random.default_rng(seed)

    def one(self, *choices):
        return choices[self._random.integers(len(choices))]

    def ints(self, low, high, count):
        return self._random.integers(low, high, count, endpoint=True).tolist()

    def floats(self, *shape):
        return self._random.standard_normal(shape, np.float32)

    def window(self, rank, is_pool):
        kernel = self.ints(1, 4, rank)
        options = {"kernel_shape": kernel, "strides": self.ints(1, 3, rank)}
        if self.one(0, 0, 1):
            # ONNX Runtime and the specification disagree on windows with gaps between them.
            options["strides"] = np.minimum(options["strides"], kernel).tolist()
            return options | {"auto_pad": self.one("SAME_UPPER", "SAME_LOWER", "VALID")}
        pads = np.minimum(self.ints(0, 3, 2 * rank), np.tile(kernel, 2) - 1 if is_pool else 3)
        return options | {"pads": pads.tolist(), "dilations": self.ints(1, self.one(1, 2), rank)}


def _pool(draw, kind):
    rank = draw.one(1, 2, 2, 3)
    options = draw.window(rank, True) | {"ceil_mode": draw.one(0, 1)}
    if kind == "AveragePool":
        options["count_include_pad"] = draw.one(0, 1)
    return [draw.floats(1, 2, *draw.ints(7, 9, rank))], options


def _convolution(draw, kind):
    rank, groups, depth = draw.one(1, 2, 2, 3), draw.one(1, 1, 2, 4), draw.one(1, 2)
    options = draw.window(rank, False) | {"group": groups}
    channels = (groups * depth, 4 // groups) if kind == "Conv" else (4, depth)
    if kind == "ConvTranspose":
        options["output_padding"] = [draw.one(0, each - 1) for each in options["strides"]]
    x, weights = (
        draw.floats(2, 4, *draw.ints(7, 8, rank)),
        draw.floats(*channels, *options["kernel_shape"]),
    )
    return [x, weights, draw.floats(groups * depth)][: draw.one(2, 3)], options


def _resize(draw, kind):
    places = (
        "half_pixel",
        "asymmetric",
        "align_corners",
        "pytorch_half_pixel",
        "half_pixel_symmetric",
    )
    options = {
        "mode": draw.one("nearest", "nearest", "linear"),
        "coordinate_transformation_mode": draw.one(*places),
        "nearest_mode": draw.one("floor", "ceil", "round_prefer_floor", "round_prefer_ceil"),
    }
    scales = np.float32([1, 1, *np.divide(draw.ints(3, 30, 2), draw.one(9, 10))])
    size = draw.one([scales], [None, np.array([1, 2, *draw.ints(1, 40, 2)])])
    return [draw.floats(1, 2, *draw.ints(4, 26, 2)), None, *size], options


def _slice(draw, kind):
    axes, steps = draw.one([0, 2], [-1, 1]), [draw.one(1, 1, 2, -1, -3) for _ in range(2)]
    starts = [draw.one(-99, -4, 0, 1) * step for step in np.sign(steps)]
    ends = [draw.one(2**63 - 1, 99, 4, -1) if x > 0 else draw.one(-(2**63), -99, 0) for x in steps]
    return [draw.floats(5, 6, 7), *map(np.array, (starts, ends, axes, steps))], {}


def _pad(draw, kind):
    mode = draw.one("constant", "edge", "reflect", "wrap")
    return [draw.floats(6, 7), np.array(draw.ints(-1, 3, 4))], {"mode": mode}


def _einsum(draw, kind):
    equation, sizes = draw.one(*_EQUATIONS), dict(zip("bhijkld.", draw.ints(1, 3, 8), strict=True))
    terms = equation.partition("->")[0].replace("...", ".").split(",")
    return [draw.floats(*map(sizes.get, term)) for term in terms], {"equation": equation}


def _matmul(draw, kind):
    first = draw.one((3,), (2, 3), (1, 2, 3), (4, 1, 2, 3), (4, 5, 1, 3))
    second = draw.one((3,), (3, 2), (5, 3, 1), (1, 1, 3, 2), (4, 1, 3, 3))
    return [draw.floats(*first), draw.floats(*second)], {}


def _gemm(draw, kind):
    options = {name: draw.one(0, 1) for name in ("transA", "transB")}
    options |= {name: draw.one(1.0, 0.0, -0.3) for name in ("alpha", "beta")}
    bias = draw.floats(*draw.one((), (1,), (3,), (3, 1), (3, 3)))
    return [draw.floats(3, 3), draw.floats(3, 3), bias][: draw.one(2, 3)], options


def _along_an_axis(draw, kind):
    x, axis = np.round(draw.floats(*draw.ints(1, 4, 3))), draw.one(-3, -2, -1, 0, 1, 2)
    if kind == "CumSum":
        return [x, np.array(axis)], {"exclusive": draw.one(0, 1), "reverse": draw.one(0, 1)}
    if kind.startswith("Arg"):
        return [x], {"axis": axis, "keepdims": draw.one(0, 1), "select_last_index": draw.one(0, 1)}
    if kind.startswith("Reduce"):
        axes = draw.one([], [np.array([axis])], [np.array([-1, 0])])
        return [x, *axes], {"keepdims": draw.one(0, 1), "noop_with_empty_axes": draw.one(0, 1)}
    if kind.startswith("Gather"):
        shape = draw.one((), (2,), (2, 3)) if kind == "Gather" else draw.one(x.shape, (1, 1, 1))
        return [x, np.array(draw.ints(-x.shape[axis], x.shape[axis] - 1, shape))], {"axis": axis}
    return [x], {"axis": axis}


_MAKERS = {
    **dict.fromkeys(("MaxPool", "AveragePool", "LpPool"), _pool),
    **dict.fromkeys(("Conv", "ConvTranspose"), _convolution),
    **dict.fromkeys(("CumSum", "ArgMax", "ArgMin", "Hardmax", "LogSoftmax"), _along_an_axis),
    **dict.fromkeys(("ReduceMean", "ReduceL2", "ReduceProd", "Flatten"), _along_an_axis),
    **dict.fromkeys(("Gather", "GatherElements"), _along_an_axis),
    "Resize": _resize,
    "Slice": _slice,
    "Pad": _pad,
    "Einsum": _einsum,
    "MatMul": _matmul,
    "Gemm": _gemm,
}


def _case(kind, seed):
    arrays, options = _MAKERS[kind](_Draw(seed), kind)
    names = ["" if array is None else f"x{index}" for index, array in enumerate(arrays)]
    node = helper.make_node(kind, names, ["y"], **options)
    graph = helper.make_graph([node], kind, [], [ValueInfoProto(name="y")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9)
    constants = {name: array for name, array in zip(names[1:], arrays[1:], strict=True) if name}
    return Case(kind, model, {"x0": arrays[0]}, constants)


def drawn_cases(count, seed):
    """For each op, `count` names, each with a function that makes its case."""
    for kind in _MAKERS:
        for index in range(count):
            yield f"drawn/{kind}[{index}]", lambda kind=kind, at=index: _case(kind, (seed, at))
