"""What to call a generated module with."""

import numpy as np

from fuzz.graphs.writer import FLOAT_INPUT_BOUND, INPUT_BOUNDS
from support import parse
from support.inspecting import (
    arguments,
    constants,
    dtype_of,
    element_of,
    functions,
    marks,
    symbol_name,
)


def main_of(module):
    return next(f for f in functions(module.operation) if symbol_name(f) == "main")


def inputs_for(module):
    """Within the bounds that the generator counts on."""
    main, random, arrays = main_of(module), np.random.default_rng(0), []
    for argument, attributes in zip(arguments(main), marks(main, "arg"), strict=True):
        if "fuzz.input" in attributes:
            arrays.append(_numbers(attributes["fuzz.input"]))
            continue
        shape = tuple(attributes.get("fuzz.shape", argument.type.shape))
        if bound := INPUT_BOUNDS.get(str(argument.type.element_type)):
            numbers = random.integers(-bound, bound, shape)
        else:
            numbers = random.uniform(-FLOAT_INPUT_BOUND, FLOAT_INPUT_BOUND, shape)
            numbers = np.rint(numbers) if "fuzz.on_grid" in main.attributes else numbers
        arrays.append(np.asarray(numbers).astype(dtype_of(element_of(argument))))
    return arrays


def _numbers(data):
    """The bindings cannot read the small floats, but a pattern can."""
    module = parse(f"""func.func @f() -> {data.type} {{
      %0 = "tosa.const"() {{values = {data}}} : () -> {data.type}
      return %0 : {data.type} }}""")
    return constants(module)[0].copy()
