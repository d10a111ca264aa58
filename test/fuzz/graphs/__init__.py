"""Seeded random modules of valid TOSA.

A module carries what is needed to run it, so a saved one is a whole test case:

    fuzz.shape       on an argument of dynamic shape: the shape to run it with
    fuzz.input       on an argument: the numbers to run it with
    fuzz.hazard      on @main: the kind of hazard that it is, and the pass that it is one for
    fuzz.slack       on a result: how far a lossy pass may move it
    fuzz.on_grid     on @main: no Q rounds and no sum of products does, so even the lossy passes
                     must keep all other results exactly
    fuzz.unrunnable  on @main: it may hold what the reference model cannot run
"""

from fuzz.graphs import control, elementwise, hazards, layers, movement, quantized, shuffles, waste
from fuzz.graphs.writer import DYNAMIC_SIZE, Writer

HAZARDS = {
    **hazards.HAZARDS,
    **dict.fromkeys((waste.exporter_waste, shuffles.shuffled_network), "tosa-simplify"),
}
_FAMILIES = (elementwise, movement, layers, quantized, control)
# How often each family's steps are taken. A graph that leans one way reaches deeper into a pass.
_MIXES = ((4, 4, 2, 1, 1), (3, 6, 1, 0, 0), (2, 2, 4, 0, 0), (1, 2, 2, 4, 0), (3, 3, 2, 2, 2))
_FIRST_ELEMENTS = (*["f32"] * 8, "i8", "i8", "i8", "i16", "i32", "i1", "f16", "bf16", "f8E4M3FN")


_HAZARD_PERIOD = 4


def hazard_module(g, hazard):
    g.on_grid = g.is_dynamic = g.is_wide = g.is_unrunnable = False
    g.moves = 0
    result, slack = hazard(g)
    g.slacks[result.name] = f"fuzz.slack = {slack:.9e}"
    return g.module([result], f'fuzz.hazard = "{hazard.__name__} for {HAZARDS[hazard]}"')


def random_module(seed, passes=None):
    """One seed in four gives a hazard, for one of `passes` if they are given."""
    g = Writer(seed)
    pick = g.pick
    aimed = [each for each, aim in HAZARDS.items() if not passes or aim in passes]
    if aimed and seed % _HAZARD_PERIOD == _HAZARD_PERIOD - 1:
        return hazard_module(g, pick.choice(aimed))
    weights = pick.choice(_MIXES)
    g.steps = [
        (step, weight / len(family.STEPS))
        for family, weight in zip(_FAMILIES, weights, strict=True)
        for step in family.STEPS
    ]
    shape = [pick.choice((1, 2, 2, 3, 3, 4)) for _ in range(pick.choice(g.RANKS))]
    if g.is_dynamic and shape:
        shape[pick.choice((0, pick.randrange(len(shape))))] = DYNAMIC_SIZE
    first = g.argument(g.capped(shape), pick.choice(_FIRST_ELEMENTS))
    g.grow(movement.transpose(g, first) or first, pick.randint(2, 7))
    unread = [value for value in g.values if value.name not in g.read]
    kept = [value for value in unread[:-1] if pick.random() < 0.85] + unread[-1:]
    if not kept or pick.random() < 0.2:
        kept.append(pick.choice(g.values))
    results = [movement.transpose_back(g, value) for value in kept]
    return g.module([*results, *g.lossy_results])
