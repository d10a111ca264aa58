"""Whether a target runs an op: its types, the TOSA specification, and the target's limits."""

from tosa_py.legality.obstacles import (
    MISSING_OP,
    SPECIFICATION,
    Obstacle,
    broken_limits,
    final_obstacles,
    obstacles,
)
from tosa_py.legality.subject import Subject

__all__ = [
    "MISSING_OP",
    "SPECIFICATION",
    "Obstacle",
    "Subject",
    "broken_limits",
    "final_obstacles",
    "obstacles",
]
