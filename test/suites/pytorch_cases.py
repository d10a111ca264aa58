"""PyTorch's own samples of its ops and modules, as models with several sets of inputs."""

import copy
import math
import random
import re
from typing import NamedTuple

import ml_dtypes
import numpy as np
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.common_modules import module_db
from torch.testing._internal.opinfo.core import BinaryUfuncInfo, UnaryUfuncInfo
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

TYPES = [
    *("float32", "float16", "bfloat16", "float64"),
    *("bool", "uint8", "int8", "int16", "int32", "int64", "uint32"),
]
# Training, random numbers, uninitialized memory, and branches of mathematics that TOSA lacks.
_OUT_OF_SCOPE = re.compile(
    r"loss|entropy|kl_div|backward|lazy|dropout|fractional|rrelu|rand|bernoulli|multinomial|empty"
    r"|^(normal|uniform|cauchy|exponential|geometric|log_normal|resize_|resize_as_)(\.|$)"
    r"|^(fft|special|signal|sparse|masked|linalg(?!\.(vector_norm|norm|cross|vecdot)))\."
    r"|^_(?!_)|^torch\.|jiterator|triton|\.grad$|cholesky|^lu|svd|lowrank|qr|gamma|stft"
    r"|complex|^c(half|float|double)$|polar|sparse|^(gcd|lcm)$",
    re.IGNORECASE,
)
_TOLERANCES = {torch.float64: 1e-9, torch.float32: 1e-4, torch.float16: 5e-3, torch.bfloat16: 4e-2}
_MOST_ELEMENTS = 20_000
_FINITE = [0.0, 1e-6, -3e-5, 0.03, 0.5, -1.5, 2.5, 1.0, -1.0, 3.0, -7.0, 21.0, 95.0, -110.0, 2e4]


def to_numpy(tensor):
    if tensor.dtype == torch.bfloat16:
        return to_numpy(tensor.view(torch.int16)).view(ml_dtypes.bfloat16)
    return np.array(tensor.numpy(force=True))


def tensors_in(tree):
    return [each for each in tree_leaves(tree) if isinstance(each, torch.Tensor)]


class Call(torch.nn.Module):
    """Takes the first tensor among the arguments, or all of them. The others are constants."""

    def __init__(self, function, arguments, takes_all):
        super().__init__()
        self.function = function
        leaves, self.tree = tree_flatten(arguments)
        places = [at for at, leaf in enumerate(leaves) if isinstance(leaf, torch.Tensor)]
        self.taken = places if takes_all else places[:1]
        self.others = [None if at in places else leaf for at, leaf in enumerate(leaves)]
        for at in set(places).difference(self.taken):
            self.register_buffer(f"constant{at}", leaves[at].detach().clone())

    def forward(self, *inputs):
        leaves = [getattr(self, f"constant{at}", leaf) for at, leaf in enumerate(self.others)]
        for at, tensor in zip(self.taken, inputs, strict=True):
            leaves[at] = tensor
        arguments, keywords = tree_unflatten(leaves, self.tree)
        return tensors_in(self.function(*arguments, **keywords))


class Case(NamedTuple):
    name: str
    model: torch.nn.Module
    #: Inputs, each with PyTorch's results. The first are the sample's own.
    runs: list
    #: Each element of a result has its own tolerance, since no terms can cancel.
    is_elementwise: bool


def entries():
    found = {op.full_name.replace("nn.functional.", "F."): op for op in op_db}
    found |= {module.name: module for module in module_db}
    return {name: entry for name, entry in found.items() if not _OUT_OF_SCOPE.search(name)}


def cases(name, entry, type_name, count, seed):
    """Up to `count` of the entry's samples for the type, named as `add:int8#3`."""
    torch.manual_seed(0), random.seed(0), np.random.seed(0)
    samples = list(enumerate(_samples(entry, getattr(torch, type_name))))
    random.Random(f"{seed} {name} {type_name}").shuffle(samples)
    is_elementwise, found = isinstance(entry, UnaryUfuncInfo | BinaryUfuncInfo), []
    for index, (make, arguments) in samples:
        tensors = tensors_in(arguments)
        if not tensors or not all(0 < x.numel() <= _MOST_ELEMENTS for x in tensors):
            continue
        model = Call(make(), arguments, takes_all=index % 2 == 0).eval()
        inputs = [x.detach().contiguous() for x in tensors[: len(model.taken)]]
        if _is_sound(model, inputs, results := _results(model, inputs), is_elementwise):
            runs = [(x, _results(model, x)) for x in _variants(inputs, is_elementwise, results)]
            runs = [(inputs, results), *(x for x in runs if _is_sound(model, *x, is_elementwise))]
            found.append(Case(f"{name}:{type_name}#{index}", model, runs, is_elementwise))
        if len(found) == count:
            break
    return found


def difference(expected, found, is_elementwise):
    right = to_numpy(expected)
    if (found.shape, found.dtype) != (right.shape, right.dtype):
        return f"{found.dtype}{list(found.shape)} for {right.dtype}{list(right.shape)}"
    is_wrong = found != right
    if tolerance := _TOLERANCES.get(expected.dtype):
        # The greatest number and infinity are one rounding apart.
        most = torch.finfo(expected.dtype).max
        right, found = (x.astype(float).clip(-most, most) for x in (right, found))
        scale = 1e-2 if is_elementwise else np.abs(right[np.abs(right) < most]).max(initial=1)
        is_wrong = ~np.isclose(found, right, tolerance, tolerance * scale, equal_nan=True)
    return f"{found[is_wrong][:3]} for {right[is_wrong][:3]}" if is_wrong.any() else None


def _is_sound(model, inputs, results, is_elementwise):
    """Whether PyTorch gives the same in f64. If not, its own rounding or overflow decides."""
    if results is None or not inputs[0].is_floating_point():
        return results is not None
    wide = [x.double() if x.is_floating_point() else x for x in inputs]
    precise = _results(copy.deepcopy(model).double(), wide) or results
    pairs = zip(results, precise, strict=True)
    return not any(difference(a, to_numpy(b.to(a.dtype)), is_elementwise) for a, b in pairs)


def _samples(entry, dtype):
    """For each, a function that makes the op or layer, and its arguments and keywords."""
    if not hasattr(entry, "module_cls"):
        if dtype in entry.supported_dtypes("cpu"):
            op = {"topk": _top_values, "bucketize": _buckets}.get(entry.name, entry.op)
            for sample in entry.sample_inputs("cpu", dtype):
                yield lambda: op, ((sample.input, *sample.args), sample.kwargs)
    elif dtype.is_floating_point:
        options = {"device": "cpu", "dtype": dtype, "requires_grad": False, "training": False}
        for sample in entry.module_inputs_func(entry, **options):
            if (call := sample.forward_input) is not None:
                yield _layer_maker(entry, sample.constructor_input, dtype), (call.args, call.kwargs)


def _top_values(x, count, axis=-1, is_largest=True, is_sorted=True):
    """Among equal elements topk may choose any, so an index counts by its element."""
    values, indices = x.topk(count, axis, is_largest)
    return values, x.gather(axis, indices)


def _buckets(x, boundaries, **options):
    return torch.bucketize(x, boundaries.sort().values, **options)


def _layer_maker(entry, constructor, dtype):
    def make():
        layer = entry.module_cls(*constructor.args, **constructor.kwargs).to(dtype)
        # With a norm's initial ones and zeros, a lost scale or shift would not show.
        for tensor in filter(torch.is_floating_point, layer.state_dict().values()):
            tensor.add_(torch.rand_like(tensor), alpha=0.25)
        return layer

    return make


def _results(model, inputs):
    """None if PyTorch rejects the inputs, or its results are empty or random."""
    try:
        with torch.no_grad():
            first, second = (model(*(x.clone() for x in inputs)) for _ in range(2))
        torch.testing.assert_close(first, second, rtol=0, atol=0, equal_nan=True)
    except Exception:
        return None
    return first if first and all(x.numel() and not x.is_complex() for x in first) else None


def _variants(inputs, is_elementwise, results):
    """Extreme numbers in the first input and in all of its type, and indices from the end."""
    first, *others = inputs
    yield [_extreme(first, _FINITE), *others]
    if any(x.dtype == first.dtype for x in others):
        yield [_extreme(x, _FINITE) if x.dtype == first.dtype else x for x in inputs]
    if any(x.dtype == torch.int64 for x in others):
        yield [first, *(-1 - x if x.dtype == torch.int64 else x for x in others)]
    is_defined = results[0].is_floating_point() or results[0].dtype == torch.bool
    if is_elementwise and first.is_floating_point() and is_defined:
        yield [_extreme(x, [math.inf, -math.inf, math.nan, 2.0, -0.5]) for x in inputs]


def _extreme(like, floats):
    if like.dtype == torch.bool:
        numbers = [False, True]
    elif like.is_floating_point():
        numbers = floats
    else:
        low, high = torch.iinfo(like.dtype).min, torch.iinfo(like.dtype).max
        numbers = [low, low + 1, low // 3, high, high - 1, high // 2 + 1, high // 5, 1, 2, 7]
    return torch.tensor(random.choices(numbers, k=like.numel()), dtype=like.dtype).view(like.shape)
