"""The rules for no device in particular. Each module registers its own as it is imported."""

from tosa_py.passes.legalize.rules import channels, iree, tosa_1_0

__all__ = ["channels", "iree", "tosa_1_0"]
