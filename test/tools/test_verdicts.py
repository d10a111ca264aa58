"""`tosa-py-check` finds what differs, and says when it has seen nothing."""

import re

import pytest

from support import command

F, I = "tensor<8xf32>", "tensor<8xi32>"  # noqa: E741
Q = "tensor<8x!quant.uniform<i8:f32, 2.0:-100>>"


def const(name, numbers, type_=F):
    return f'%{name} = "tosa.const"() <{{values = dense<{numbers}> : {type_}}}> : () -> {type_}\n'


def unary(name, op, x, type_=F, to=None):
    return f"%{name} = tosa.{op} %{x} : ({type_}) -> {to or type_}\n"


def binary(name, op, x, y, type_=F):
    return f"%{name} = tosa.{op} %{x}, %{y} : ({type_}, {type_}) -> {type_}\n"


def clamp(name, x, high):
    bounds = f"min_val = 0.0 : f32, max_val = {high} : f32"
    return f"%{name} = tosa.clamp %{x} {{{bounds}}} : ({F}) -> {F}\n"


def times(name, x, number):
    factor = const(f"{name}f", number) + const(f"{name}s", 0, "tensor<1xi8>")
    return (
        f"{factor}%{name} = tosa.mul %{x}, %{name}f, %{name}s : ({F}, {F}, tensor<1xi8>) -> {F}\n"
    )


def quant_pair(x):
    return f"%q = quant.qcast %{x} : {F} to {Q}\n%y = quant.dcast %q : {Q} to {F}\n"


def cast_pair(x):
    casts = unary("q", "cast", "m", F, "tensor<8xi8>") + unary("d", "cast", "q", "tensor<8xi8>", F)
    return times("m", x, 0.25) + casts + times("y", "d", 4.0)


def main(body, argument=F, result=None):
    result = result or argument
    return f"func.func @main(%x: {argument}) -> {result} {{\n{body}return %y : {result}\n}}"


@pytest.fixture
def check(tmp_path):
    def run(before, after, status, pattern, *flags):
        (tmp_path / "a").write_text(before)
        (tmp_path / "b").write_text(after)
        done = command("tosa-py-check", tmp_path / "a", tmp_path / "b", *flags)
        assert re.search(pattern, done.stdout), done.stdout + done.stderr
        assert done.returncode == status

    return run


@pytest.mark.parametrize("masked", [1, 7])
def test_a_mask_hides_nothing_by_default(check, masked):
    mask = const("m", [-1.0e9] * masked + [0.0] * (8 - masked))
    pair = [
        main(mask + unary("t", op, "x") + binary("y", "add", "t", "m")) for op in ("sin", "abs")
    ]
    check(*pair, 1, "DIFFERENT")
    check(*pair, 0, "within tolerance", "--tolerance=1e-5")


@pytest.mark.parametrize("pair", [quant_pair, cast_pair])
def test_inputs_span_the_q(check, pair):
    low, high = (main(clamp("c", "x", limit) + pair("c")) for limit in (100.0, 200.0))
    check(low, high, 1, r"DIFFERENT; (50|25) steps")


@pytest.mark.parametrize("pair", [quant_pair, cast_pair])
def test_tolerances_in_steps_and_decibels(check, pair):
    both = main(pair("x")), main(const("k", 4.0) + binary("s", "add", "x", "k") + pair("s"))
    steps = 2 if pair is quant_pair else 1
    check(*both, 0, f"within tolerance; {steps} step.*, signal-to-noise", f"--steps={steps}")
    check(*both, 1, "DIFFERENT", f"--steps={steps - 1}")


def test_a_least_signal_to_noise_ratio(check):
    both = main(times("y", "x", 1.0)), main(times("y", "x", 1.01))
    check(*both, 0, "within tolerance; signal-to-noise ratio 40.0 dB", "--min-snr=39")
    check(*both, 1, "DIFFERENT", "--min-snr=41")


def test_a_q_of_a_huge_number_saturates(check):
    masks = (const("k", each) + binary("s", "add", "x", "k") for each in ("-1.0e12", "-1.0e5"))
    check(*(main(each + quant_pair("s")) for each in masks), 0, ": equal")


def test_larger_inputs_are_tried_when_nothing_varies(check):
    shifted = const("k", 50.0) + binary("s", "sub", "x", "k")
    check(*(main(shifted + clamp("y", "s", high)) for high in (1.0, 2.0)), 1, "DIFFERENT")


def test_indices_and_divisors_are_valid(check):
    table, rows = "tensor<1x3x1xi32>", "tensor<1x8x1xi32>"
    gather = f"%y = tosa.gather %t, %x : ({table}, tensor<1x8xi32>) -> {rows}\n"
    lookup = main(const("t", "[[[4], [5], [6]]]", table) + gather, "tensor<1x8xi32>", rows)
    check(lookup, lookup.replace("[6]", "[7]"), 1, "DIFFERENT")
    division = main(const("k", 99, I) + binary("y", "intdiv", "k", "x", I), I)
    check(division, division, 0, ": equal", "--samples=16")


WIDE, DOUBLE = "tensor<8xi64>", "tensor<8xf64>"
SHOWS_NOTHING = {
    "every value is 0": main(times("y", "x", 0.0)),
    "NaN or infinite": main(const("k", "0x7F800000") + binary("y", "add", "x", "k")),
    "same for every input": main(const("y", [float(each) for each in range(8)])),
    "no results": f"func.func @main(%x: {F}) {{ return }}",
    "narrowed i64": main(
        const("k", 30, WIDE) + binary("y", "logical_left_shift", "x", "k", WIDE), WIDE
    ),
    "narrowed f64": main(unary("y", "exp", "x", DOUBLE), DOUBLE),
}


@pytest.mark.parametrize("reason", SHOWS_NOTHING)
def test_a_run_that_shows_nothing(check, reason):
    check(SHOWS_NOTHING[reason], SHOWS_NOTHING[reason], 1, f"NO VERDICT.*{reason}")


def test_f64_inside_is_judged_only_where_the_modules_agree_on_it(check):
    def adding(number):
        wide = unary("w", "cast", "x", F, DOUBLE) + const("k", number, DOUBLE)
        return main(
            wide + binary("s", "add", "w", "k", DOUBLE) + unary("y", "cast", "s", DOUBLE, F)
        )

    check(adding(1.0), adding(1.0), 0, ": equal")
    check(adding(1.0), adding(1.000000001), 1, "NO VERDICT.*narrowed f64")


def test_types_must_agree(check):
    one, other = (main(unary("y", "cast", "x", I, to), I, to) for to in (F, "tensor<8xf16>"))
    check(one, other, 1, "result 0: f32 before, f16 after: DIFFERENT")
