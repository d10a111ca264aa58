"""Compare each converted region with the original one, on the original's own integers.

Every Q's result becomes a result of the function, and its readers take a new argument instead.
Two runs of the reference model then cover all regions, and no error passes from one to the next.
"""

import numpy as np

import tosa_py
from support import parse, results_of, transformed
from tosa_py.analysis.qdq.recognize import recognize
from tosa_py.ir import signature
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import constant_array
from tosa_py.ir.graph import blocks, functions, operands, producer, walk
from tosa_py.ir.types import bit_width, element_of


def assert_converts(text, inputs, steps, pipeline="tosa-qdq-to-integer{strict}"):
    """Returns the converted module."""
    after = transformed(text, pipeline)
    assert_legal_rescales(after)
    pairs = zip(results_of(parse(text), inputs), results_of(after, inputs), strict=True)
    differences = [np.abs(one.astype(np.float64) - other).max() for one, other in pairs]
    assert max(differences) <= steps, differences
    return after


def region_differences(module, inputs, options="strict"):
    """The bits of each activation's Q and its largest difference in steps. Changes `module`."""
    function = functions(module.operation)[0]
    cuts = [q.result for q in recognize(function).quantizes.values() if bit_width(q.storage) <= 16]
    bits = [bit_width(element_of(value)) for value in cuts]
    (exit_,) = signature.returns(function)
    builder = Builder(exit_)
    exits = [builder.create("func.return", cuts, [])]
    exit_.erase()
    signature.set_signature_attributes(function, "res_attrs", [])
    signature.update_function_type(function)
    expected = results_of(module, inputs)

    attributes = signature.signature_attributes(function, "arg_attrs")
    for index, value in enumerate(cuts):
        value.replace_all_uses_with(blocks(function)[0].add_argument(value.type, function.location))
        exits[0].operands[index] = value
    signature.set_signature_attributes(function, "arg_attrs", attributes + [{}] * len(cuts))
    signature.update_function_type(function)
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
    for op in walk(module.operation):
        if op.name != "tosa.rescale":
            continue
        data, *constants = operands(op)
        multiplier, shift, before, after = (constant_array(each) for each in constants)
        assert all(producer(each).name == "tosa.const" for each in constants)
        assert multiplier.min() >= 0
        assert 2 <= shift.min() <= shift.max() <= 62
        assert op.attributes["scale32"].value == (element_of(data) != "i48")
        for value, zero_point, side in ((data, before, "input"), (op.result, after, "output")):
            bits = bit_width(element_of(value))
            if op.attributes[f"{side}_unsigned"].value:
                assert max(bit_width(element_of(each)) for each in (data, op.result)) <= 16
                assert bits == 8 or int(zero_point[0]) % 2**15 == 0
            else:
                assert bits == 8 or not zero_point.any()
