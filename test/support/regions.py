"""Compare each converted region with the original one, on the original's own integers.

Every Q's result becomes a result of the function, and its readers take a new argument instead.
Two runs of the reference model then cover all regions, and no error passes from one to the next.
"""

import numpy as np

import tosa_py
from support import parse, results_of, transformed
from support.inspecting import (
    at_each,
    bits_of,
    element_of,
    exit_of,
    functions,
    update_type,
    walk,
)


def assert_converts(text, inputs, steps, pipeline="tosa-qdq-to-integer{strict}"):
    """Returns the converted module."""
    after = transformed(text, pipeline)
    assert_legal_rescales(after)
    pairs = zip(results_of(parse(text), inputs), results_of(after, inputs), strict=True)
    differences = [np.abs(one.astype(np.float64) - other).max() for one, other in pairs]
    assert max(differences) <= steps, differences
    return after


def _ends_a_quantize(op):
    return op.name == "tosa.cast" and element_of(op.result) in ("i8", "ui8", "i16", "ui16")


def region_differences(module, inputs, options="strict"):
    """The bits of each activation's Q and its largest difference in steps. Changes `module`."""
    function = functions(module.operation)[0]
    cuts = [op.result for op in walk(function) if _ends_a_quantize(op)]
    bits = [bits_of(element_of(value)) for value in cuts]
    old_exit = exit_of(function)
    exit_ = tosa_py.Builder(old_exit).create("func.return", cuts, [])
    old_exit.erase()
    for key in ("arg_attrs", "res_attrs"):
        if key in function.attributes:
            del function.attributes[key]
    update_type(function)
    expected = results_of(module, inputs)

    body = function.regions[0].blocks[0]
    for index, value in enumerate(cuts):
        value.replace_all_uses_with(body.add_argument(value.type, function.location))
        exit_.operands[index] = value
    update_type(function)
    tosa_py.run(module, f"tosa-qdq-to-integer{{{options}}}")
    assert_legal_rescales(module)
    actual = results_of(module, [*inputs, *expected])
    return [
        (width, int(np.abs(one.astype(np.int64) - other).max()))
        for width, one, other in zip(bits, expected, actual, strict=True)
    ]


def assert_within_steps(differences):
    beyond = [
        (index, bits, steps) for index, (bits, steps) in enumerate(differences) if steps > bits // 8
    ]
    assert differences
    assert not beyond, f"(region, bits, steps): {beyond}"


def assert_legal_rescales(module):
    """The specification's rules that do not depend on data; the reference model has the rest."""
    at_each(module.operation.clone(ip=False), "tosa.rescale", _assert_legal_rescale)


def _assert_legal_rescale(site):
    data, *constants = site.operands
    assert all(site.producer(each, "tosa.const") for each in constants)
    multiplier, shift, before, after = map(site.constant, constants)
    assert multiplier.min() >= 0
    assert 2 <= shift.min() <= shift.max() <= 62
    assert site.attribute("scale32") == (element_of(data) != "i48")
    widths = [bits_of(element_of(each)) for each in (data, site.result)]
    for bits, zero_point, side in zip(widths, (before, after), ("input", "output"), strict=True):
        if site.attribute(f"{side}_unsigned"):
            assert max(widths) <= 16
            assert bits == 8 or int(zero_point[0]) % 2**15 == 0
        else:
            assert bits == 8 or not zero_point.any()
