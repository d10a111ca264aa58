"""Turn DQ → float ops → Q regions into integer TOSA.

`rules.py` says how it works; `to_integer.py` is the pass.
"""
