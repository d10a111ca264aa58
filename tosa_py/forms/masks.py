"""What counts as a mask: a number so low that a softmax gives its place nothing."""

from __future__ import annotations

import numpy as np

from tosa_py.ir.constants import Array

#: Models mask with -1e4, -65504, -1e9, the least f32 or -inf. No real logit is this low.
MASKED = -1e3
#: Added in f32, a mask down to here moves a logit by less than 1/128.
DEEPEST_KEEPING = -(2.0**17)
#: A mask this low rounds the logits away, so a row that it covers is flat.
ERASING = -1e8
#: Lowering raises a masked logit to this far below the others. Its exponential is 0 in 31 bits.
MASK_DEPTH = 48


def mask_gap(low: Array, high: Array) -> tuple[float, float] | None:
    """Of elements in these intervals, the greatest that is masked and the least that is not."""
    for threshold in (ERASING, MASKED):
        if (is_masked := high <= threshold).any():
            masked = float(high[is_masked].max())
            least = float(np.fmin.reduce(low[~is_masked], initial=np.inf))
            # Numbers that fall evenly, as a steep function's or a position's bias do, are no mask.
            if masked < 2 * min(least, 0):
                return masked, least
    return None
