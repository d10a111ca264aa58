"""Write a module as text, knowing enough of each value to keep its results defined.

Shapes here are those at run time; the declared types may say less.
"""

import math
import random
from contextlib import contextmanager

import numpy as np

from support.inspecting import dtype_of
from support.qdq import Graph, Tensor

#: In a dynamic graph, a dim of this size is declared as `?`.
DYNAMIC_SIZE = 5
MOST_ELEMENTS = 400

INTEGERS = ("i8", "i16", "i32", "i64")
FLOATS = ("f16", "bf16", "f32", "f64")
FP8 = ("f8E4M3FN", "f8E5M2")
#: The largest magnitude of an argument's elements.
INPUT_BOUNDS = {"i1": 1, "i8": 128, "i16": 32768, "i32": 100, "i64": 100}
FLOAT_INPUT_BOUND = 4
# Beyond these a value is clamped, so that no single step can overflow.
_TAME = {"f16": 16, "bf16": 1000, "f32": 1000, "f64": 1000, "i32": 40_000, "i64": 40_000}


def is_float(element):
    return element in FLOATS or element in FP8


def array(element, numbers):
    return f"array<{element}: {', '.join(map(str, numbers))}>"


class Writer(Graph):
    RANKS = (0, 1, 2, 2, 3, 3, 3, 4, 4, 4, 4, 5, 6)

    def __init__(self, seed):
        self.pick = random.Random(seed)
        super().__init__(np.random.default_rng(seed), self.pick.choice((0, 0, 0.1)))
        self.on_grid, self.is_dynamic = self.chance(0.75), self.chance(0.25)
        self.is_wide, self.is_unrunnable = self.chance(0.2), self.chance(0.06)
        self.steps, self.depth = [], 0
        #: What the next step may read. A lossy result is read by nothing.
        self.values, self.lossy_results = [], []
        # By a value's name.
        self.types, self.bounds, self.slacks = {}, {}, {}
        self.whole, self.read = set(), set()
        self.inputs = {}
        self.constants, self.orders = {}, {}
        self.globals, self.resources = [], []

    def chance(self, probability):
        return self.pick.random() < probability

    def grow(self, x, count):
        """Take `count` steps, mostly each from the last one's result, and return that."""
        self.values.append(x)
        steps, weights = zip(*self.steps, strict=True)
        while count:
            source = self.values[-1] if self.chance(0.75) else self.pick.choice(self.values)
            made = self.pick.choices(steps, weights)[0](self, source)
            if made is not None:
                self.values.append(self.tamed(made))
                count -= 1
        return self.values[-1]

    def module(self, results, *flags):
        def spelled(value, attribute):
            return self.types[value.name] + (f" {{{attribute}}}" if attribute else "")

        def shape(value):
            if value.name in self.inputs:
                return f"fuzz.input = {self.inputs[value.name]}"
            is_static = self.types[value.name] == value.type
            return "" if is_static else f"fuzz.shape = {array('i32', value.shape)}"

        arguments = ", ".join(f"{x.name}: {spelled(x, shape(x))}" for x in self.arguments)
        types = ", ".join(spelled(x, self.slacks.get(x.name)) for x in results)
        flags += ("fuzz.on_grid",) * self.on_grid + ("fuzz.unrunnable",) * self.is_unrunnable
        head = f"func.func @main({arguments}) -> ({types}) attributes {{{', '.join(flags)}}} {{"
        self.terminator("func.return", *results)
        blobs = ", ".join(self.resources)
        resources = [f"{{-# dialect_resources: {{builtin: {{{blobs}}}}} #-}}"] * bool(blobs)
        return "\n".join([*self.globals, head, *self.lines, "}", *resources, ""])

    # Values and ops.

    def value(self, shape, element, declared=None, bound=None, whole=False):
        x = Tensor(f"%v{len(self.types)}", tuple(shape), element)
        dims = ["?" if self.is_dynamic and dim == DYNAMIC_SIZE else str(dim) for dim in shape]
        self.types[x.name] = declared or f"tensor<{'x'.join([*dims, element])}>"
        return self.known(x, INPUT_BOUNDS.get(element, 1) if bound is None else bound, whole)

    def known(self, x, bound, whole=False):
        """Record the largest magnitude in `x`, and whether it holds whole numbers only."""
        self.bounds[x.name] = INPUT_BOUNDS[x.element] if x.element in ("i1", "i8", "i16") else bound
        (self.whole.add if whole or not is_float(x.element) else self.whole.discard)(x.name)
        return x

    def bound(self, x):
        return self.bounds[x.name]

    def is_whole(self, *values):
        return all(x.name in self.whole for x in values)

    def argument(self, shape, element="f32"):
        bound = INPUT_BOUNDS.get(element, FLOAT_INPUT_BOUND)
        self.arguments.append(self.value(shape, element, None, bound, self.on_grid))
        return self.arguments[-1]

    def given(self, numbers, element, declared=None):
        """An argument that is run with these numbers."""
        numbers = np.asarray(numbers).astype(dtype_of(element))
        x = self.argument(declared or numbers.shape, element)
        type_ = Tensor("", numbers.shape, element).type
        self.inputs[x.name] = f'dense<"0x{numbers.tobytes().hex()}"> : {type_}'
        return x

    def op(self, name, *inputs, shape=None, element=None, attributes="", extra=(), **facts):
        """Without `bound` and `whole`, the result has those of its inputs."""
        first = inputs[0]
        shape, element = first.shape if shape is None else shape, element or first.element
        facts = {"bound": max(map(self.bound, inputs)), "whole": self.is_whole(*inputs), **facts}
        declared = self._vague(shape, element)
        if name in ("table", "quant.qcast", "quant.dcast"):  # their verifiers want the same dims
            declared = self.types[first.name].removesuffix(f"{first.element}>") + f"{element}>"
        result = self.value(shape, element, declared, **facts)
        if name in ("add", "mul", "maximum", "minimum") and self.chance(0.5):
            inputs = inputs[::-1]
        if name == "mul" and not extra:
            extra = [self.constant([0], "i8")]
        self.emit(name, [*inputs, *extra], [result], attributes)
        return result._replace(axes=first.axes)

    def _vague(self, shape, element):
        """Now and then, a type that says less than could be inferred."""
        if not (self.is_dynamic and shape and self.chance(0.04)) or element.startswith("!"):
            return None
        return f"tensor<{'x'.join([*['?'] * len(shape), element])}>"

    def emit(self, name, inputs, results, attributes="", regions=()):
        self.read.update(x.name for x in inputs)
        names = [", ".join(x.name for x in values) for values in (inputs, results)]
        types = [", ".join(self.types[x.name] for x in values) for values in (inputs, results)]
        name, body = name if "." in name else f"tosa.{name}", ", ".join(regions)
        self.lines.append(
            f'  {names[1]}{" = " * bool(results)}"{name}"({names[0]}) {body and f"({body})"}'
            f"{{{attributes}}} : ({types[0]}) -> ({types[1]})"
        )

    def terminator(self, name, *values):
        self.emit(name, values, [])

    def like(self, x, **facts):
        facts = {"bound": self.bound(x), "whole": self.is_whole(x), **facts}
        return self.value(x.shape, x.element, self.types[x.name], **facts)

    @contextmanager
    def region(self, *arguments, isolated=True):
        """Ops go into a new block; the list that this yields ends up with its text."""
        outer, text = (self.lines, self.values, self.constants), []
        listed = ", ".join(f"{x.name}: {self.types[x.name]}" for x in arguments)
        self.lines, self.constants = [f"^bb0({listed}):"], {}
        self.values = [] if isolated else list(self.values)
        self.depth += 1
        yield text
        self.depth -= 1
        text.append("\n".join(["{", *self.lines, "}"]))
        self.lines, self.values, self.constants = outer

    # Constants.

    def constant(self, numbers, element="f32"):
        """Dense, splat or resource; often one that the block has already."""
        numbers = np.asarray(numbers).astype(dtype_of(element))
        key = (numbers.shape, element, numbers.tobytes())
        if key in self.constants and self.chance(0.8):
            return self.constants[key]
        plain = numbers.astype(float if is_float(element) else bool if element == "i1" else int)
        type_ = Tensor("", numbers.shape, element).type
        facts = float(np.abs(plain).max()), bool((np.floor(plain) == plain).all())
        x = self.constants[key] = self.value(numbers.shape, element, type_, *facts)
        data = f"{self._elements(numbers, plain, element)} : {type_}"
        if self.is_wide and numbers.size > 1 and self.chance(0.2):
            self.emit("arith.constant", [], [x], f"value = {data}")
        else:
            self.emit("const", [], [x], f"values = {data}")
        return x

    def _elements(self, numbers, plain, element):
        # Arm's serializer takes no resources of other types.
        if numbers.size > 1 and element in ("f32", "f64", "i8", "i32", "i64") and self.chance(0.3):
            if self.is_unrunnable and self.chance(0.3):
                return "dense_resource<__elided__>"
            name = f"w{len(self.resources)}"
            self.resources.append(f'{name}: "0x08000000{numbers.tobytes().hex()}"')
            return f"dense_resource<{name}>"
        if not np.isfinite(plain).all():
            return f'dense<"0x{numbers.tobytes().hex()}">'
        spell = "{:.10e}".format if is_float(element) else lambda each: str(each).lower()
        items = [spell(each) for each in plain.ravel().tolist()]
        if len(set(items)) > 1:
            for dim in reversed(numbers.shape):
                items = [f"[{', '.join(items[at : at + dim])}]" for at in range(0, len(items), dim)]
        return f"dense<{items[0]}>"

    def sizes(self, numbers):
        key = tuple(map(int, numbers))
        if key not in self.constants or self.chance(0.3):
            x = self.constants[key] = self.value((), "shape", f"!tosa.shape<{len(key)}>")
            data = f"dense<{list(key) or ''}> : tensor<{len(key)}xindex>"
            self.emit("const_shape", [], [x], f"values = {data}")
        return self.constants[key]

    def data(self, shape, element, bound=None):
        """A constant of random whole numbers."""
        bound = bound or {"i8": 127, "i16": 300, "i4": 7}.get(element, 3)
        size = () if self.chance(0.15) else shape
        numbers = self.random.integers(0 if element == "i1" else -bound, bound + 1, size)
        return self.constant(
            np.broadcast_to(numbers % 2 if element == "i1" else numbers, shape), element
        )

    def zero_point(self, element):
        return self.constant([self.pick.choice((0, -128, 127, 3, -7)) * (element == "i8")], element)

    # Values made to fit.

    def capped(self, shape):
        shape = list(shape)
        while math.prod(shape) > MOST_ELEMENTS:
            shape[self.pick.randrange(len(shape))] = 1
        return tuple(shape)

    def order(self, rank, back=False):
        """Mostly one order or its inverse, so that transposes often cancel."""
        shuffled = self.pick.sample(range(rank), rank)
        favourite = self.orders.setdefault(rank, shuffled)
        if self.chance(0.15):
            return shuffled
        return np.argsort(favourite).tolist() if back else favourite

    def transpose(self, x, perms):
        return super().transpose(x, perms) if perms else x

    def cast(self, x, element):
        return x if x.element == element else super().cast(x, element)

    def slice(self, x, start, size):
        return self.op("slice", x, shape=size, extra=[self.sizes(start), self.sizes(size)])

    def reshape(self, x, shape):
        sizes = list(shape)
        if self.is_dynamic and sizes.count(DYNAMIC_SIZE) == 1:
            sizes[sizes.index(DYNAMIC_SIZE)] = -1
        return self.op("reshape", x, shape=shape, extra=[self.sizes(sizes)])._replace(axes=())

    def partner(self, x, element=None, broadcast=True):
        """A value that can meet `x` in an op: an earlier one, a constant or a new argument."""
        element = element or x.element
        alike = [
            v for v in self.values if (sorted(v.shape), v.element) == (sorted(x.shape), element)
        ]
        if alike and self.chance(0.5):
            return self.fitted(self.pick.choice(alike), x.shape)
        shape = tuple(1 if broadcast and self.chance(0.3) else dim for dim in x.shape)
        if self.depth or self.chance(0.55):
            return self.data(shape, element)
        if len(shape) < 2 or self.chance(0.3):
            return self.argument(shape, element)
        perms = self.order(len(shape))
        return self.transpose(self.argument([shape[a] for a in np.argsort(perms)], element), perms)

    def fitted(self, x, shape):
        """The elements of `x` in another shape, cut or repeated if need be."""
        shape, size, wanted = tuple(shape), math.prod(x.shape), math.prod(shape)
        if x.shape == shape:
            return x
        if sorted(x.shape) == sorted(shape):
            axes = self.pick.sample(range(len(shape)), len(shape))
            return self.transpose(x, [axes.pop([x.shape[a] for a in axes].index(d)) for d in shape])
        if size != wanted:
            x, times = self.reshape(x, [size]), -(-wanted // size)
            if times > 1:
                x = self.op("tile", x, shape=[size * times], extra=[self.sizes([times])])
            x = self.slice(x, [0], [wanted])
        return self.reshape(x, shape)

    def ranked(self, x, rank):
        shape = list(x.shape)
        while len(shape) > rank:
            at = self.pick.randrange(len(shape) - 1)
            shape[at : at + 2] = [shape[at] * shape[at + 1]]
        while len(shape) < rank:
            shape.insert(self.pick.randint(0, len(shape)), 1)
        return self.fitted(x, shape)

    def within(self, x, limit):
        if self.bound(x) <= limit or x.element in ("i8", "i16"):
            return x
        if x.element in FP8:
            return self.cast(self.within(self.cast(x, "f32"), limit), x.element)
        if is_float(x.element):
            return self.known(self.clamp(x, -limit, limit), limit, self.is_whole(x))
        x = self.with_number("minimum", self.with_number("maximum", x, -limit), limit)
        return self.known(x, limit)

    def tamed(self, x):
        return self.within(x, _TAME.get(x.element, math.inf))

    def gridded(self, x):
        """In a graph that is on the grid, whole numbers."""
        if self.is_whole(x) or not self.on_grid:
            return x
        if x.element in FP8:
            return self.cast(self.gridded(self.cast(x, "f32")), x.element)
        return self.op("floor", x, bound=self.bound(x) + 1, whole=True)

    def converted(self, x, *elements):
        """`x` as one of these types, by casts that TOSA has."""
        if x.element in elements:
            return x
        element = self.pick.choice([e for e in elements if self.is_wide or "64" not in e])
        pair = {x.element, element}
        if "i1" in pair and not pair & set(INTEGERS):
            x = self.converted(x, "i8")
        if (pair == {"f16", "bf16"} or pair & set(FP8)) and "f32" not in pair:
            x = self.converted(x, "f32")
        if element in ("f16", *FP8):
            x = self.within(self.converted(x, "f32") if x.element == "i16" else x, 16)
        if is_float(x.element) and not is_float(element):
            x = self.gridded(x)
        elif self.on_grid and element in ("i8", "i16"):
            # A Q without a clamp is taken not to wrap around.
            x = self.within(x, 127)
        return self.cast(x, element)
