"""What a device can do: one description serves legalization and QDQ handling alike."""

from tosa_py.targets.catalog import load_target, register_target, target_names
from tosa_py.targets.target import Answer, Target

__all__ = ["Answer", "Target", "load_target", "register_target", "target_names"]
