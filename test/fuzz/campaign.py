"""Drive the passes or the JIT with seeded graphs, and save a small case of each kind of fault."""

import argparse
import importlib
import os
import pkgutil
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import tosa_py.passes
from fuzz import compiled, properties
from fuzz.isolation import check_isolated
from fuzz.pipelines import OPTIONS
from fuzz.properties import Case
from fuzz.shrinking import shrink
from tosa_py.ir.bindings import skip_op_classes

_BATCH = 50
_OUTPUT = Path(__file__).resolve().parents[2] / "build" / "fuzz"


def main():
    parser = argparse.ArgumentParser(prog="python -m fuzz.campaign", description=__doc__)
    parser.add_argument("cases", nargs="*", type=Path, help="saved cases to check instead")
    parser.add_argument("--first", type=int, default=0, help="the first seed (default: 0)")
    parser.add_argument("--count", type=int, default=1000, help="how many seeds (default: 1000)")
    parser.add_argument("--output", type=Path, default=_OUTPUT, help="for failed cases")
    parser.add_argument("--no-shrink", action="store_true", help="save failed cases as they are")
    parser.add_argument(
        "--passes", nargs="+", choices=OPTIONS, metavar="PASS", help="run only these passes"
    )
    parser.add_argument("--jit", action="store_true", help="check tosa_py.compile instead")
    options = parser.parse_args()
    skip_op_classes()
    # Imported once, not in each child; and likewise what they import on first use.
    for module in pkgutil.walk_packages(tosa_py.passes.__path__, "tosa_py.passes."):
        importlib.import_module(module.name)
    check, seeded = properties.check, partial(Case.seeded, passes=options.passes)
    if options.jit:
        check, seeded = compiled.check, compiled.seeded
    check([seeded(seed) for seed in range(3)])
    seeds = range(options.first, options.first + options.count)
    names, make = (options.cases, Case.load) if options.cases else (seeds, seeded)
    total, kinds = Counter(), set()
    for at in range(0, len(names), _BATCH):
        cases = [make(name) for name in names[at : at + _BATCH]]
        tally, faults = check_isolated(check, cases)
        total += tally + Counter(faults=len(faults))
        for index, fault in faults.items():
            case, path = cases[index], options.output / f"{Path(str(names[at + index])).stem}.mlir"
            if not options.no_shrink and (options.cases or fault.kind not in kinds):
                case, fault = shrink(check, case, fault)
            kinds.add(fault.kind)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(str(case))
            print(f"{path}: {', '.join(case.pipeline)}: {fault}", flush=True)
    for what, count in sorted(total.items()):
        print(f"{count:8} {what}")
    print(f"{len(names) / sum(os.times()[:4]):8.1f} graphs per CPU-second")
    return 1 if kinds else 0


if __name__ == "__main__":
    sys.exit(main())
