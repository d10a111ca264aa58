"""Seeded random functions that are rich in transposes, over every op with a layout rule."""

import math
import random
from typing import NamedTuple

import numpy as np

#: With `dynamic`, a dim that is a multiple of this is declared as `?`.
DYNAMIC_SIZE = 7

UPSTREAM_STEPS = ("transpose", "transpose", "unary", "binary", "binary", "select", "vector")
ALL_STEPS = (
    *UPSTREAM_STEPS,
    *("transpose", "transpose", "reshape", "reshape", "unit_reshape", "constant", "cast", "negate"),
    *("table", "rescale", "reduce", "concat", "slice", "pad", "tile", "reverse", "argmax"),
    *("matmul", "pool", "identity"),
)
_DTYPES = {"f32": np.float32, "i32": np.int32, "i8": np.int8, "i1": np.bool_}


class Tensor(NamedTuple):
    name: str
    shape: tuple
    element: str


def random_graph(
    seed, size=12, steps=ALL_STEPS, *, dynamic=False, dead_ops=True, plain_constants=False
):
    """`plain_constants` leaves out resources and i1 constants, which upstream cannot fold."""
    return _Generator(seed, steps, dynamic, plain_constants).function(size, dead_ops)


class _Generator:
    def __init__(self, seed, steps, dynamic, plain_constants):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.steps, self.dynamic, self.plain_constants = steps, dynamic, plain_constants
        self.lines, self.arguments, self.values, self.resources = [], [], [], []
        self.read, self.favourites = set(), {}

    def function(self, size, dead_ops):
        pick = self.random
        shape = [
            pick.choice((1, 2, 2, 3, 3, 4, 6)) for _ in range(pick.choice((2, 3, 3, 3, 4, 4, 5)))
        ]
        if self.dynamic:
            for _ in range(pick.choice((1, 1, 2))):
                shape[pick.randrange(len(shape))] = DYNAMIC_SIZE
        self.values.append(self.transpose(self.argument(tuple(shape), "f32")))
        while len(self.values) < size:
            source = self.values[-1] if pick.random() < 0.7 else pick.choice(self.values)
            made = getattr(self, pick.choice(self.steps))(source)
            if made is not None:
                self.values.append(made)
        unread = [value for value in self.values if value.name not in self.read]
        if dead_ops:
            unread = [value for value in unread[:-1] if pick.random() < 0.7] + unread[-1:]
        results = [
            self.transpose(value, back=True) if pick.random() < 0.8 else value for value in unread
        ]
        arguments = ", ".join(f"{each.name}: {self.type(each)}" for each in self.arguments)
        types = ", ".join(map(self.type, results))
        returned = ", ".join(each.name for each in results)
        text = "\n  ".join([f"func.func @main({arguments}) -> ({types}) {{", *self.lines])
        blobs = ", ".join(self.resources)
        return f"{text}\n  return {returned} : {types}\n}}\n" + (
            f"{{-# dialect_resources: {{ builtin: {{ {blobs} }} }} #-}}\n" if blobs else ""
        )

    def is_dynamic(self, dim):
        return self.dynamic and dim % DYNAMIC_SIZE == 0

    def type(self, value):
        if value.element == "shape":
            return f"!tosa.shape<{value.shape[0]}>"
        dims = "".join("?x" if self.is_dynamic(dim) else f"{dim}x" for dim in value.shape)
        return f"tensor<{dims}{value.element}>"

    def op(self, name, operands, shape, element, attributes=""):
        result = Tensor(f"%{len(self.lines)}", tuple(shape), element)
        self.read.update(each.name for each in operands)
        names, types = (", ".join(map(f, operands)) for f in (lambda each: each.name, self.type))
        signature = f"({types}) -> {self.type(result)}"
        self.lines.append(f'{result.name} = "tosa.{name}"({names}) {{{attributes}}} : {signature}')
        return result

    def argument(self, shape, element):
        self.arguments.append(Tensor(f"%arg{len(self.arguments)}", shape, element))
        return self.arguments[-1]

    def literal(self, numbers, element):
        array = np.array(numbers, _DTYPES[element])
        data = f"dense<{str(array.tolist()).lower()}>"
        if (
            not self.plain_constants
            and array.size > 1
            and element == "f32"
            and self.random.random() < 0.4
        ):
            data = f"dense_resource<w{len(self.resources)}>"
            self.resources.append(f'w{len(self.resources)}: "0x04000000{array.tobytes().hex()}"')
        type_ = self.type(Tensor("", array.shape, element))
        return self.op("const", [], array.shape, element, f"values = {data} : {type_}")

    def sizes(self, numbers):
        values = f"values = dense<{list(numbers)}> : tensor<{len(numbers)}xindex>"
        return self.op("const_shape", [], (len(numbers),), "shape", values)

    def data(self, shape, element):
        shape = [1 if self.is_dynamic(dim) else dim for dim in shape]
        numbers = self.numbers.integers(
            0 if element == "i1" else -3, 2 if element == "i1" else 4, shape
        )
        return self.literal(np.ones(shape) if self.random.random() < 0.2 else numbers, element)

    def permuted(self, x, perms):
        shape = [x.shape[axis] for axis in perms]
        order = ", ".join(map(str, perms))
        return self.op("transpose", [x], shape, x.element, f"perms = array<i32: {order}>")

    def order(self, rank, back=False):
        """Mostly one order or its inverse, so that transposes often cancel."""
        shuffled = self.random.sample(range(rank), rank)
        favourite = self.favourites.setdefault(rank, shuffled)
        if self.random.random() < 0.15:
            return shuffled
        return np.argsort(favourite).tolist() if back else favourite

    def partner(self, x, element=None, broadcast=True):
        """A value that can meet `x` in an op."""
        element, pick = element or x.element, self.random
        shape = tuple(1 if broadcast and pick.random() < 0.25 else dim for dim in x.shape)
        alike = [
            v for v in self.values if sorted(v.shape) == sorted(x.shape) and v.element == element
        ]
        if alike and pick.random() < 0.55:
            other = pick.choice(alike)
            if other.shape == x.shape and pick.random() < 0.8:
                return other
            axes = pick.sample(range(len(shape)), len(shape))
            taken = [axes.pop([other.shape[a] for a in axes].index(dim)) for dim in x.shape]
            return self.permuted(other, taken)
        if pick.random() < 0.6 and (broadcast or not any(map(self.is_dynamic, shape))):
            return self.data(shape, element)
        perms = self.order(len(shape))
        source = self.argument(tuple(shape[axis] for axis in np.argsort(perms)), element)
        return self.permuted(source, perms)

    def static_axis(self, x):
        axes = [axis for axis, dim in enumerate(x.shape) if not self.is_dynamic(dim)]
        return self.random.choice(axes) if axes else None

    def resized(self, x, axis, dim):
        shape = (*x.shape[:axis], dim, *x.shape[axis + 1 :])
        return None if self.is_dynamic(dim) or math.prod(shape) > 3000 else shape

    def as_float(self, x):
        return x if x.element == "f32" else self.cast(x, "i8" if x.element == "i1" else "f32")

    # The steps. Each takes a value, and gives a new one or None.

    def transpose(self, x, back=None):
        back = self.random.random() < 0.5 if back is None and self.lines else back
        return self.permuted(x, self.order(len(x.shape), back))

    def unary(self, x):
        names = {"f32": ("abs", "floor", "tanh"), "i1": ("logical_not",)}
        name = self.random.choice(names.get(x.element, ("bitwise_not",)))
        return self.op(name, [x], x.shape, x.element)

    def identity(self, x):
        return self.op("identity", [x], x.shape, x.element)

    def binary(self, x):
        if x.element != "f32":
            return self.as_float(x)
        name = self.random.choice(("add", "sub", "maximum", "mul"))
        operands = self.random.sample([x, self.partner(x)], 2)
        shift = [self.literal([0], "i8")] if name == "mul" else []
        return self.op(name, operands + shift, x.shape, "f32")

    def select(self, x):
        if x.element != "f32":
            return self.as_float(x)
        is_greater = self.op("greater", [x, self.partner(x)], x.shape, "i1")
        condition = (
            is_greater
            if self.plain_constants or self.random.random() < 0.5
            else self.partner(x, "i1")
        )
        self.values.append(is_greater)
        return self.op("select", [condition, x, self.partner(x)], x.shape, "f32")

    def vector(self, x):
        """A bias, as exporters write it."""
        axis = self.static_axis(x)
        if axis is None or x.element != "f32":
            return None
        shape = [dim if each == axis else 1 for each, dim in enumerate(x.shape)]
        bias = self.reshaped(self.argument((x.shape[axis],), "f32"), shape)
        return self.op("add", [x, bias], x.shape, "f32")

    def reshaped(self, x, shape):
        if sum(map(self.is_dynamic, shape)) > 1:
            return None
        sizes = self.sizes([-1 if self.is_dynamic(dim) else dim for dim in shape])
        return self.op("reshape", [x, sizes], shape, x.element)

    def reshape(self, x):
        factors = []
        for dim in x.shape:
            for prime in (2, 3, 5, 7, dim):
                while dim > 1 and dim % prime == 0:
                    factors.append(prime)
                    dim //= prime
        if self.random.random() < 0.3:
            self.random.shuffle(factors)
        shape = [1] * self.random.randint(1, 5)
        for factor, axis in zip(
            factors, sorted(self.random.randrange(len(shape)) for _ in factors), strict=True
        ):
            shape[axis] *= factor
        return self.reshaped(x, shape) if math.prod(shape) == math.prod(x.shape) else None

    def unit_reshape(self, x):
        shape = [dim for dim in x.shape if dim != 1]
        for _ in range(self.random.randint(0 if shape else 1, 2)):
            shape.insert(self.random.randint(0, len(shape)), 1)
        return self.reshaped(x, shape[:6]) if len(shape) <= 6 else None

    def constant(self, x):
        return self.data(x.shape, self.random.choice(("f32", "i8")))

    def cast(self, x, element=None):
        others = {"f32": ("i8", "i32"), "i8": ("f32", "i32"), "i32": ("f32", "i8"), "i1": ("i8",)}
        return self.op("cast", [x], x.shape, element or self.random.choice(others[x.element]))

    def negate(self, x):
        if x.element not in ("f32", "i8"):
            return None
        zero_point = self.literal([3 if x.element == "i8" else 0], x.element)
        return self.op("negate", [x, zero_point, zero_point], x.shape, x.element)

    def table(self, x):
        if x.element != "i8":
            return self.cast(x, "i8")
        table = self.literal(self.numbers.integers(-128, 128, 256), "i8")
        return self.op("table", [x, table], x.shape, "i8")

    def rescale(self, x):
        if x.element != "i8":
            return self.cast(x, "i8")
        per_channel = self.random.random() < 0.6 and not self.is_dynamic(x.shape[-1])
        count = x.shape[-1] if per_channel else 1
        multipliers = self.literal(self.numbers.integers(2**29, 2**30, count), "i32")
        shifts, zero_point = self.literal([29] * count, "i8"), self.literal([1], "i8")
        attributes = (
            f"per_channel = {str(per_channel).lower()}, scale32 = true, input_unsigned = false, "
            "output_unsigned = false, rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>"
        )
        operands = [x, multipliers, shifts, zero_point, zero_point]
        return self.op("rescale", operands, x.shape, "i8", attributes)

    def reduce(self, x):
        axis = self.random.randrange(len(x.shape))
        names = {"f32": ("sum", "max"), "i1": ("any", "all")}.get(x.element, ("min", "max"))
        name, shape = f"reduce_{self.random.choice(names)}", self.resized(x, axis, 1)
        return shape and self.op(name, [x], shape, x.element, f"axis = {axis} : i32")

    def reverse(self, x):
        axis = self.random.randrange(len(x.shape))
        return self.op("reverse", [x], x.shape, x.element, f"axis = {axis} : i32")

    def argmax(self, x):
        if len(x.shape) < 2 or x.element not in ("f32", "i8"):
            return None
        axis = self.random.randrange(len(x.shape))
        return self.op(
            "argmax", [x], x.shape[:axis] + x.shape[axis + 1 :], "i32", f"axis = {axis} : i32"
        )

    def concat(self, x):
        axis = self.static_axis(x)
        shape = axis is not None and self.resized(x, axis, 2 * x.shape[axis])
        if not shape:
            return None
        operands = [x, self.partner(x, broadcast=False)]
        return self.op("concat", operands, shape, x.element, f"axis = {axis} : i32")

    def slice(self, x):
        if any(map(self.is_dynamic, x.shape)):
            return None
        start = [self.random.randrange(dim) if self.random.random() < 0.4 else 0 for dim in x.shape]
        shape = [dim - first for dim, first in zip(x.shape, start, strict=True)]
        if any(map(self.is_dynamic, shape)):
            return None
        return self.op("slice", [x, self.sizes(start), self.sizes(shape)], shape, x.element)

    def pad(self, x):
        axis = self.static_axis(x)
        shape = axis is not None and self.resized(x, axis, x.shape[axis] + 3)
        if not shape:
            return None
        padding = [n for each in range(len(shape)) for n in ((1, 2) if each == axis else (0, 0))]
        return self.op(
            "pad", [x, self.sizes(padding), self.literal([1], x.element)], shape, x.element
        )

    def tile(self, x):
        axis = self.static_axis(x)
        shape = axis is not None and self.resized(x, axis, 2 * x.shape[axis])
        if not shape:
            return None
        multiples = [2 if each == axis else 1 for each in range(len(shape))]
        return self.op("tile", [x, self.sizes(multiples)], shape, x.element)

    def matmul(self, x):
        if len(x.shape) != 3 or x.element not in ("f32", "i8"):
            return None
        batch, rows, depth = x.shape
        columns = self.random.choice((1, 3, rows))
        other = self.partner(Tensor("", (batch, depth, columns), x.element), broadcast=False)
        zero_points = [self.literal([n if x.element == "i8" else 0], x.element) for n in (2, -5)]
        element = "f32" if x.element == "f32" else "i32"
        return self.op("matmul", [x, other, *zero_points], (batch, rows, columns), element)

    def pool(self, x):
        """An op of fixed layout."""
        if len(x.shape) != 4 or x.element not in ("f32", "i8"):
            return None
        attributes = (
            "kernel = array<i64: 2, 1>, stride = array<i64: 1, 1>, pad = array<i64: 1, 0, 0, 0>"
        )
        return self.op("max_pool2d", [x], x.shape, x.element, attributes)
