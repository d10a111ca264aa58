"""Steps with regions, calls and state, and those that leave TOSA."""


def _body(g, x):
    return g.grow(x, g.pick.randint(1, 3))


def _as(g, x, model):
    """`x`, with just the type of `model`."""
    x = g.fitted(g.converted(x, model.element), model.shape)
    result = g.like(model, bound=g.bound(x), whole=g.is_whole(x))
    if g.types[x.name] == g.types[model.name]:
        return x
    g.emit("identity", [x], [result])
    return result


def _is_isolated(g):
    # Arm's serializer takes no region that reads a value from outside.
    return not (g.is_unrunnable and g.chance(0.5))


def cond_if(g, x):
    if g.depth > 1:
        return None
    condition = g.data([1], "i1") if g.depth else g.argument([1], "i1")
    with g.region(inner := g.like(x), isolated=_is_isolated(g)) as then:
        g.terminator("yield", one := _body(g, inner))
    with g.region(inner := g.like(x), isolated=_is_isolated(g)) as otherwise:
        g.terminator("yield", other := _as(g, inner if g.chance(0.5) else _body(g, inner), one))
    result = g.like(one, bound=max(g.bound(one), g.bound(other)), whole=g.is_whole(one, other))
    g.emit("cond_if", [condition, x], [result], regions=then + otherwise)
    return result


def while_loop(g, x):
    if g.depth > 1:
        return None
    count, bound = g.constant([0], "i32"), max(int(g.bound(x)) + 1, 16)
    with g.region(counter := g.like(count), g.like(x)) as condition:
        limit = g.constant([g.pick.randint(0, 2)], "i32")
        g.terminator(
            "yield", _as(g, g.op("greater", limit, counter, element="i1"), g.value([1], "i1"))
        )
    inner = g.like(x, bound=bound, whole=False)
    with g.region(counter := g.like(count), inner, isolated=_is_isolated(g)) as body:
        carried = _as(g, g.within(_as(g, _body(g, inner), x), bound), x)
        g.terminator("yield", _as(g, g.with_number("add", counter, 1), count), carried)
    results = [g.like(count), g.like(inner)]
    g.emit("while_loop", [count, x], results, regions=condition + body)
    return results[1]


def call(g, x):
    if g.depth > 1:
        return None
    with g.region(inner := g.like(x)) as body:
        g.terminator("func.return", returned := _body(g, inner))
    name, type_ = f"f{len(g.globals)}", f"({g.types[x.name]}) -> {g.types[returned.name]}"
    g.globals.append(
        f'"func.func"() ({body[0]}) '
        f'{{sym_name = "{name}", sym_visibility = "private", function_type = {type_}}} : () -> ()'
    )
    for _ in range(g.pick.choice((1, 1, 2))):
        g.values.append(result := g.like(returned))
        g.emit("func.call", [x], [result], f"callee = @{name}")
    return result


def variable(g, x):
    if g.depth or g.is_dynamic or x.element not in ("f32", "f16", "i8") or not x.shape:
        return None
    name = f"variable{len(g.globals)}"
    g.globals.append(f"tosa.variable @{name} = dense<{0 if x.element == 'i8' else 0.0}> : {x.type}")
    g.emit("variable_write", [x], [], f'name = "{name}"')
    g.emit("variable_read", [], [result := g.like(x)], f'name = "{name}"')
    return result


def foreign(g, x):
    if not g.is_unrunnable:
        return None
    kind, result = g.pick.choice(("custom", "unranked", "arith", "branch")), g.like(x)
    if kind == "custom":
        names = 'operator_name = "op", domain_name = "test", implementation_attrs = ""'
        g.emit("custom", [x], [result], names)
    elif kind == "unranked":
        hidden = g.value(x.shape, x.element, f"tensor<*x{x.element}>")
        g.emit("tensor.cast", [x], [hidden])
        if x.shape and g.chance(0.7):
            g.emit("reverse", [hidden], [hidden := g.like(hidden)], "axis = 0 : i32")
        g.emit("identity", [hidden], [result])
    elif kind == "arith" and x.element == "f32":
        g.emit("arith.negf", [x], [result])
    elif kind == "branch" and not g.depth:
        g.lines.append(f"  cf.br ^{result.name[1:]}({x.name} : {g.types[x.name]})")
        g.lines.append(f"^{result.name[1:]}({result.name}: {g.types[x.name]}):")
    else:
        return None
    return result


STEPS = (cond_if, cond_if, while_loop, while_loop, call, call, variable, *[foreign] * 6)
