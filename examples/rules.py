"""A rule of your own: tosa-py-opt --load-pass-plugin=rules.py --tosa-legalize model.mlir"""

from tosa_py import Decline, legalization


@legalization("tosa.pow")
def square(site):
    """x ** 2 becomes x * x."""
    base, exponent = site.operands
    numbers = site.constant(exponent)
    if numbers is None or (numbers != 2).any():
        return Decline("the exponent is not the constant 2")
    if base.type != site.result_types[0]:
        return Decline("the exponent broadcasts the base")
    shift = site.builder.constant([0], "i8")
    return site.builder.op("tosa.mul", [base, base, shift], base.type)
