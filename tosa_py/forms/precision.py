"""How many bits the integer forms work with, where the error bound leaves a choice.

Every target gets the same, so that a network has the same results on each. They cost a CPU nothing.
The comments say what more bits would cost on the device that is most particular about them.
"""

#: The coarser term of an 8-bit sum is scaled by this, as in TensorFlow Lite.
#: With any other factor, an Ethos-U55 takes six ops for the add.
SUM_FACTOR = 2**19
#: Terms of one scale need no fractions. An Ethos-U55 takes whole factors below 2**15 into an add.
WHOLE_FACTOR = 2**14
#: This keeps a factor's error below half a step. Vela would round twice for more.
LARGEST_MUL_SHIFT = 31
#: By the accumulator's type. An Ethos-U stores a bias in 40 bits.
LARGEST_BIAS = {"i32": 2**31 - 2, "i48": 2**39 - 1}
