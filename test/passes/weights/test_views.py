"""A weight and its transposes are stored once."""

import numpy as np
import pytest
from safetensors.numpy import load_file

import tosa_py
from support import load_model, model_names, parse, results_of
from support.products import Function

WEIGHTS = np.arange(120).reshape(2, 3, 4, 5)
FORMS = {
    "axes in another order": WEIGHTS.transpose(2, 0, 3, 1),
    "merged and transposed": WEIGHTS.reshape(2, 60).T[None],
    "with unit axes": WEIGHTS[:, None],
    "transposed, with unit axes": WEIGHTS.transpose(3, 0, 1, 2)[None, :, None],
}


def returning(*arrays):
    function = Function()
    return parse(function.text(*(function.constant(each, "i32") for each in arrays)))


def share(module, file):
    tosa_py.run(module, tosa_py.WeightsAsInputs(file=str(file), min_bytes=1))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("step", [1, -1])
def test_two_modules_in_either_order(form, step, tmp_path):
    file = tmp_path / "w.safetensors"
    for array in [WEIGHTS, FORMS[form]][::step]:
        module = returning(array)
        before = str(module)
        share(module, file)
        assert len(load_file(file)) == 1
        assert np.array_equal(results_of(module, [], str(file))[0], array)
        tosa_py.run(module, tosa_py.InlineWeights(file=str(file)))
        assert str(module) == before


def test_the_same_numbers_in_an_order_that_is_no_transpose(tmp_path):
    square = np.arange(40000).reshape(200, 200)
    nearly = square.T.copy()
    nearly[[7, 150], [9, 3]] = nearly[[150, 7], [3, 9]]
    module, file = returning(square, nearly, square.T), tmp_path / "w.safetensors"
    share(module, file)
    assert len(load_file(file)) == 2
    assert np.array_equal(results_of(module, [], str(file)), [square, nearly, square.T])


@pytest.mark.parametrize("name", model_names("decoder_prefill"))
@pytest.mark.parametrize("target", ["tosa-1.0", "iree-cpu"])
def test_preparing_before_sharing_does_not_grow_the_file(name, target, tmp_path):
    file, sizes = tmp_path / "w.safetensors", []
    for module in map(load_model, (name, "decoder_decode")):
        tosa_py.run(
            module, [tosa_py.Prepare(target=target), tosa_py.WeightsAsInputs(file=str(file))]
        )
        sizes.append(file.stat().st_size)
    assert sizes[1] < 1.005 * sizes[0]
