import os
from dataclasses import dataclass

from tosa_py import Pass, register_pass


@register_pass
@dataclass(frozen=True)
class Abort(Pass):
    """End as a failed assertion in MLIR does."""

    name = "abort"

    def apply(self, root, report):
        os.abort()
