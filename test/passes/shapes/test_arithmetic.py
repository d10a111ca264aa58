"""The check trusts the pass's arithmetic on sizes, so MLIR's own folding checks that here."""

import itertools
import re

import pytest

from support import transformed
from tosa_py import FixShapes

PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
ARITH = "addi subi muli maxsi minsi maxui minui divsi remsi floordivsi ceildivsi divui ceildivui"
INDEX = "add sub mul maxs mins maxu minu divs rems floordivs ceildivs divu ceildivu remu"
BINARY = [f"arith.{name}" for name in (*ARITH.split(), "remui", "andi", "ori", "xori")]
BINARY += [f"index.{name}" for name in INDEX.split()]


def function(number, name, a, b):
    type_ = "" if name.startswith("index.") else ": index"
    result = "i1" if "cmpi" in name else "index"
    return f"""func.func @f{number}() -> {result} {{
      %a = arith.constant {a} : index
      %b = arith.constant {b} : index
      %r = {name} %a, %b {type_}
      return %r : {result}
    }}"""


def folded(text, pipeline):
    """For each function, its result if that is a constant."""
    bodies = str(transformed(text, pipeline)).split("func.func")[1:]
    found = (re.search(r"(%\S+) = \w+\.constant (\S+).*\s+return \1 ", each) for each in bodies)
    return [each and each[2] for each in found]


@pytest.mark.parametrize("name", [*BINARY, *(f"arith.cmpi {each}," for each in PREDICATES)])
def test_it_folds_as_mlir_does(name):
    pairs = list(itertools.product((-7, -6, 0, 3, 7), (-3, 2, 3)))
    text = "\n".join(function(number, name, *pair) for number, pair in enumerate(pairs))
    ours, theirs = folded(text, FixShapes()), folded(text, "canonicalize")
    for pair, own, expected in zip(pairs, ours, theirs, strict=True):
        # An unsigned op may leave a negative operand alone.
        assert own == expected or (own is None and min(pair) < 0), pair
