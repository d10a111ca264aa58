"""The dtypes that a compiled function takes and returns."""

import numpy as np
import pytest

import tosa_py
from support import parse


def reversal(element, mark=""):
    type_ = f"tensor<3x{element}>"
    marked = type_ + f" {{tosa_py.element_type = {mark}}}" * bool(mark)
    return parse(f"""func.func @main(%x: {marked}) -> ({marked}) {{
      %y = tosa.reverse %x {{axis = 0 : i32}} : ({type_}) -> {type_}
      return %y : {type_} }}""")


@pytest.mark.parametrize(
    ("element", "mark", "bits"),
    [
        *((f"i{bits}", f"ui{bits}", bits) for bits in (8, 16, 32, 64)),
        *((f"ui{bits}", "", bits) for bits in (8, 16, 32, 64)),
        ("i8", '"ui8"', 8),
        ("i8", '"!quant.uniform<u8:f32, 0.5:3>"', 8),
        ("!quant.uniform<u8:f32, 0.5:3>", "", 8),
    ],
)
def test_unsigned_tensors(element, mark, bits):
    compiled = tosa_py.compile(reversal(element, mark))
    x = np.array([1, 2 ** (bits - 1), 2**bits - 1], f"uint{bits}")
    for given in (x, x.view(f"int{bits}")):
        np.testing.assert_array_equal(compiled(given), x[::-1], strict=True)


@pytest.mark.parametrize("mark", ["", '"!quant.uniform<i8:f32, 0.5:3>"'])
def test_a_signed_tensor_takes_no_unsigned_array(mark):
    with pytest.raises(tosa_py.TosaPyError, match="pass an array of int8, not of uint8"):
        tosa_py.compile(reversal("i8", mark))(np.zeros(3, np.uint8))


def test_any_byte_but_zero_is_true():
    mask = np.uint8([0, 2, 255]).view(bool)
    assert tosa_py.compile(reversal("i1"))(mask).tolist() == [True, True, False]


def test_numbers_that_do_not_fit_a_narrow_type():
    compiled = tosa_py.compile(reversal("i48"))
    assert compiled(np.array([-(2**47), 0, 2**47 - 1])).tolist() == [2**47 - 1, 0, -(2**47)]
    with pytest.raises(tosa_py.TosaPyError, match=f"pass numbers from {-(2**47)} to"):
        compiled(np.array([0, 0, 2**47]))
