"""Turn DQ → float ops → Q regions into integer TOSA.

`planner.py` says how it works; `to_integer.py` is the pass.
"""
