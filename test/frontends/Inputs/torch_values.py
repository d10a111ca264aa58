"""Small functions, their inputs and their right results, for test_pytorch_values.py."""

import math

import torch
from torch import tensor
from torch.nn import functional

U8, I8, I16, F16, F64 = torch.uint8, torch.int8, torch.int16, torch.float16, torch.float64
GRID = torch.arange(12.0).reshape(3, 4)
INF = math.inf


def integers():
    flags = tensor([False, True, False, True]), tensor([False, False, True, True])
    yield torch.add, flags, [False, True, True, True]
    yield torch.mul, flags, [False, False, False, True]
    yield lambda x: 3 * x - 2**40, [tensor([2**41 + 1])], [5 * 2**40 + 3]
    yield lambda x: x + 100, [tensor([100, 200], dtype=U8)], [200, 44]
    yield lambda x: torch.full_like(x, 200), [tensor([1, 2], dtype=U8)], [200, 200]
    yield lambda x: x > 127, [tensor([127, 128], dtype=U8)], [False, True]
    yield lambda x: x / 2.5, [tensor([5, 250], dtype=U8)], [2, 100]
    yield lambda x: x < 1.5, [tensor([1, 2])], [True, False]
    yield torch.neg, [tensor([-128, 5], dtype=I8)], [-128, -5]
    yield torch.maximum, (tensor([200], dtype=U8), tensor([-1], dtype=I8)), [200]
    yield lambda x: x // 50000, [tensor([2**62, 99999, -1])], [2**62 // 50000, 1, -1]
    signed = tensor([7, -7, 7, -7], dtype=I16), tensor([2, 2, -2, -2], dtype=I16)
    yield torch.floor_divide, signed, [3, -4, -4, 3]
    yield torch.remainder, signed, [1, 1, -1, -1]
    yield torch.fmod, signed, [1, -1, 1, -1]
    yield lambda x: x**3, [tensor([2_000_001, -3])], [2_000_001**3, -27]
    yield torch.pow, (tensor([3, -1, 2]), tensor([39, -3, -1])), [3**39, -1, 0]
    yield torch.bitwise_right_shift, (tensor([-8, -8, 8]), tensor([1, 64, 70])), [-4, -1, 0]
    yield lambda x: x.to(U8), [tensor([0.9, 200.9])], [0, 200]
    yield torch.matmul, (tensor([[2**40, 1]]), tensor([[3], [-1]])), [[3 * 2**40 - 1]]


def reductions():
    yield lambda x: x.relu().sum(), [tensor([INF, -1.0])], INF
    yield torch.sum, [torch.full([300], 255, dtype=U8)], 76500
    yield torch.sum, [torch.ones(300, dtype=torch.bool)], 300
    yield lambda x: x.cumsum(0), [torch.full([3], 100, dtype=I8)], [100, 200, 300]
    yield torch.prod, [torch.full([3], 100, dtype=I8)], 10**6
    yield torch.argmin, [tensor([3, -128, -127], dtype=I8)], 1
    yield torch.argmax, [tensor([3, 200, 100], dtype=U8)], 1
    yield lambda x: x.sort().values, [tensor([200, 3, 200, 0], dtype=U8)], [0, 3, 200, 200]
    yield torch.mean, [torch.full([1000], 500, dtype=F16)], 500
    yield lambda x: functional.rms_norm(x, [2]), [tensor([300, -300], dtype=F16)], [1, -1]
    yield lambda x: x.logcumsumexp(0), [tensor([-INF, 900, 900])], [-INF, 900, 900 + math.log(2)]
    pixels = tensor([[[1, 200], [130, 7]]], dtype=U8)
    yield lambda x: functional.max_pool2d(x, 2), [pixels], [[[200]]]


def floats():
    multiples = torch.arange(-50.0, 50) * 41
    yield lambda x: x % 41, [multiples], [0] * 100
    yield lambda x: x // 41, [multiples], range(-50, 50)
    yield lambda x: (x / 41).floor(), [multiples], range(-50, 50)
    yield lambda x, y: (x / y).long(), (multiples, tensor([41.0])), range(-50, 50)
    yield lambda x: x % 60, [tensor([2.0**31, -0.5])], [2**31 % 60, 59.5]
    yield (
        torch.fmod,
        (tensor([1, -1, 5], dtype=F64), tensor([0.1, 0.1, INF], dtype=F64)),
        [*(math.fmod(1, 0.1), math.fmod(-1, 0.1), 5)],
    )
    yield lambda x: x // 0.1, [tensor([1], dtype=F64)], [9]
    small = [1e-20, -3e-7, 0.03, 0.05, 2]
    yield torch.expm1, [tensor(small)], list(map(math.expm1, small))
    yield torch.log1p, [tensor(small)], list(map(math.log1p, small))
    yield torch.logaddexp, (tensor([500, -INF]), tensor([-500, -INF])), [500, -INF]
    yield torch.atan2, (tensor([1.0, -2]), tensor([-3.0, 0])), [math.atan2(1, -3), -math.pi / 2]
    yield lambda x: functional.rms_norm(x, [1]), [tensor([[0], [2**-12]])], [[0], [3**-0.5]]
    yield functional.softshrink, [tensor([math.nan, 0.25, -2])], [math.nan, 0, -1.5]
    yield lambda x: x > 0.1, [tensor([0.1, 0.2])], [False, True]
    yield lambda x: x * 1e5, [tensor([2**-10], dtype=F16)], [97.625]
    yield torch.diagonal, [tensor([[1, INF], [INF, 2]])], [1, 2]


def store(key):
    """`x[key(*indices)] = value` on a copy, as a function."""

    def function(x, value, *indices):
        x = x.clone()
        x[key(*indices)] = value
        return x

    return function


def halve_the_large(x):
    x = x.clone()
    x[x > 5] /= 2
    return x


def stores():
    line, pair = torch.zeros(5), tensor([1.0, 2])
    yield store(lambda: [-1, 1]), (line, pair), [0, 2, 0, 0, 1]
    yield store(lambda at: at), (line, pair, tensor([-2, 0])), [2, 0, 0, 1, 0]
    yield store(lambda: slice(1, None, 3)), (line, pair), [0, 1, 0, 0, 2]
    yield store(lambda: slice(None, 4, 2)), (line, pair), [1, 0, 2, 0, 0]
    mask = tensor([False, True, False, False, True])
    yield store(lambda mask: mask), (line, tensor(3.0), mask), [0, 3, 0, 0, 3]
    yield torch.masked_scatter, (line, mask, torch.arange(7.0, 12)), [0, 7, 0, 0, 8]
    yield halve_the_large, [tensor([4.0, 6, 8])], [4, 3, 4]
    columns = store(lambda at: (slice(None), at))
    yield columns, (GRID[:2, :3], -pair[:, None], tensor([1])), [[0, -1, 2], [4, -2, 6]]
    cells = store(lambda *at: at)
    yield cells, (GRID[:2, :2], -pair, tensor([1, 0]), tensor([0, -1])), [[0, -2], [-1, 5]]
    repeated = line, tensor([3, 0, 3]), tensor([1.0, 2, 4])
    yield lambda x, at, y: x.index_add(0, at, y), repeated, [2, 0, 0, 5, 0]
    yield lambda x, at, y: x.scatter_reduce(0, at, y, "amax"), repeated, [2, 0, 0, 4, 0]
    yield torch.diagonal_scatter, (GRID[:2, :2], -pair), [[-1, 1], [4, -2]]


def windows():
    row = torch.arange(1.0, 6).reshape(1, 1, 5)
    yield lambda x: functional.pad(x, [-2, 1], value=9), [row], [[[3, 4, 5, 9]]]
    yield lambda x: functional.avg_pool1d(x, 2, 2, 1, ceil_mode=True), [row], [[[0.5, 2.5, 4.5]]]
    yield lambda x: functional.avg_pool1d(x, 2, ceil_mode=True), [row], [[[1.5, 3.5, 5]]]
    yield lambda x: functional.avg_pool2d(x, (1, 5), divisor_override=3), [row], [[[5]]]
    yield (
        lambda x: functional.max_pool3d(x, (1, 1, 2), ceil_mode=True),
        [row[None]],
        [[[[2, 4, 5]]]],
    )
    peaks = tensor([[[-INF, 7, 7, 1, 9]]])
    yield (
        lambda x: functional.max_pool1d(x, 2, 2, 1, return_indices=True)[1],
        [peaks],
        [[[0, 1, 4]]],
    )
    yield lambda x: functional.adaptive_max_pool1d(x, 2, True)[1], [peaks], [[[1, 4]]]
    for mode, x in (("linear", row), ("nearest", row[None])):
        yield lambda x, m=mode: functional.interpolate(x, None, 1.15, m), [x], x.tolist()


FAMILIES = {each.__name__: each for each in (integers, reductions, floats, stores, windows)}


class Each(torch.nn.Module):
    def __init__(self, functions):
        super().__init__()
        self.functions = functions

    def forward(self, *inputs):
        return [function(*each) for function, each in zip(self.functions, inputs, strict=True)]
