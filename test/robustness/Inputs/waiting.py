"""A pass that holds the command in the middle of its work, for as long as a test wants."""

import os
import sys
from dataclasses import dataclass

import tosa_py


@tosa_py.register_pass
@dataclass(frozen=True)
class Wait(tosa_py.Pass):
    """On a module named @wait, print a line and read standard input to its end."""

    name = "wait"

    def apply(self, root, report):
        if "sym_name" in root.attributes:
            os.write(1, b"waiting\n")
            sys.stdin.read()
