"""Made-up graphs of any size, in the shapes that make a pass superlinear."""

from collections.abc import Callable

NHWC, NCHW, NWCH = (0, 1, 2, 3), (0, 3, 1, 2), (0, 2, 3, 1)
# Equal dims, so that every value has one type and any op can follow any other.
TENSOR = "tensor<1x4x4x4xf32>"


class Graph:
    """The text of one function, an op at a time."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.shift = self.constant("0", "tensor<1xi8>")
        self.zero = self.constant("0.0", "tensor<1xf32>")
        self.bias = self.constant("[0.5, 1.0, 1.5, 2.0]", "tensor<4xf32>")

    def add(self, text: str) -> str:
        self.lines.append(f"  %{len(self.lines)} = {text}")
        return f"%{len(self.lines) - 1}"

    def constant(self, values: str, type_: str) -> str:
        return self.add(f'"tosa.const"() <{{values = dense<{values}> : {type_}}}> : () -> {type_}')

    def op(self, name: str, *operands: str, attributes: str = "") -> str:
        types = ", ".join([TENSOR] * len(operands))
        return self.add(f"tosa.{name} {', '.join(operands)} {attributes} : ({types}) -> {TENSOR}")

    def transpose(self, value: str, perms: tuple[int, ...]) -> str:
        return self.op("transpose", value, attributes=f"{{perms = array<i32: {str(perms)[1:-1]}>}}")

    def relu(self, value: str) -> str:
        return self.op("clamp", value, attributes="{min_val = 0.0 : f32, max_val = 6.0 : f32}")

    def scaled(self, value: str, scale: str, type_: str) -> str:
        factor = self.constant(scale, type_)
        types = f"({TENSOR}, {type_}, tensor<1xi8>) -> {TENSOR}"
        return self.add(f"tosa.mul {value}, {factor}, {self.shift} : {types}")

    def convolution(self, value: str) -> str:
        """As an exporter writes it: NCHW in and out."""
        weights_type = "tensor<4x1x1x4xf32>"
        weights = self.constant(str([[[[1.0, 2.0, 3.0, len(self.lines) + 0.5]]]] * 4), weights_type)
        convolved = self.add(
            f"tosa.conv2d {self.transpose(value, NWCH)}, {weights}, {self.bias}, {self.zero}, "
            f"{self.zero} {{acc_type = f32, dilation = array<i64: 1, 1>, stride = array<i64: 1, 1>,"
            f" pad = array<i64: 0, 0, 0, 0>}} : ({TENSOR}, {weights_type}, tensor<4xf32>, "
            f"tensor<1xf32>, tensor<1xf32>) -> {TENSOR}"
        )
        return self.transpose(convolved, NCHW)

    def layer(self, value: str) -> str:
        """A convolution, and what batch norm leaves after it."""
        scales = "[[[[1.0]], [[2.0]], [[3.0]], [[4.0]]]]"
        return self.scaled(self.convolution(value), scales, "tensor<1x4x1x1xf32>")

    def quantized(self, value: str) -> str:
        """A QDQ pair, as TFLite's converter writes it with a zero point of 0."""
        integers, scalar = TENSOR.replace("f32", "i8"), "tensor<1x1x1x1xf32>"
        steps = self.add(
            f"tosa.cast {self.scaled(value, '16.0', scalar)} : ({TENSOR}) -> {integers}"
        )
        return self.scaled(
            self.add(f"tosa.cast {steps} : ({integers}) -> {TENSOR}"), "0.0625", scalar
        )

    def text(self, result: str) -> str:
        head = f"func.func @main(%input: {TENSOR}) -> {TENSOR} {{"
        return "\n".join([head, *self.lines, f"  return {result} : {TENSOR}", "}\n"])


def residual_blocks(count: int) -> str:
    """A trunk whose skip connections carry one layout from end to end."""
    graph = Graph()
    value = graph.transpose("%input", NCHW)
    for _ in range(count):
        value = graph.relu(graph.op("add", value, graph.convolution(value)))
    return graph.text(graph.transpose(value, NWCH))


def chain(ops: int) -> str:
    graph = Graph()
    value = graph.quantized("%input")
    while len(graph.lines) < ops:
        value = graph.quantized(graph.relu(graph.layer(value)))
    return graph.text(value)


def trunk(ops: int) -> str:
    graph = Graph()
    value = graph.quantized("%input")
    while len(graph.lines) < ops:
        branch = graph.quantized(graph.layer(value))
        value = graph.quantized(graph.relu(graph.op("add", value, branch)))
    return graph.text(value)


def dense(ops: int) -> str:
    """Each layer reads the sixteen before it."""
    graph = Graph()
    layers = [graph.quantized("%input")] * 16
    while len(graph.lines) < ops:
        wide = "tensor<1x64x4x4xf32>"
        values, types = ", ".join(layers[-16:]), ", ".join([TENSOR] * 16)
        joined = graph.add(f"tosa.concat {values} {{axis = 1 : i32}} : ({types}) -> {wide}")
        total = graph.add(
            f"tosa.reduce_max {joined} {{axis = 1 : i32}} : ({wide}) -> tensor<1x1x4x4xf32>"
        )
        value = graph.add(
            f"tosa.add {layers[-1]}, {total} : ({TENSOR}, tensor<1x1x4x4xf32>) -> {TENSOR}"
        )
        layers.append(graph.quantized(graph.layer(graph.relu(value))))
    return graph.text(layers[-1])


def fan(ops: int) -> str:
    """One value with thousands of users."""
    graph = Graph()
    shared = value = graph.quantized(graph.layer("%input"))
    while len(graph.lines) < ops:
        value = graph.quantized(graph.layer(graph.op("add", shared, value)))
    return graph.text(value)


def three_orders(ops: int) -> str:
    """A trunk whose branches want three different axis orders in turn."""
    graph = Graph()
    value, turn = "%input", 0
    while len(graph.lines) < ops:
        turn += 1
        perms = (NCHW, NWCH, (0, 1, 3, 2))[turn * turn // 7 % 3]
        back = tuple(map(perms.index, NHWC))
        branch = graph.transpose(graph.convolution(graph.transpose(value, perms)), back)
        value = graph.relu(graph.op("add", value, branch))
    return graph.text(value)


SHAPES: dict[str, Callable[[int], str]] = {
    "chain": chain,
    "residual trunk": trunk,
    "DenseNet-like": dense,
    "one value, many users": fan,
    "three axis orders": three_orders,
}


def heavy(layers: int, width: int) -> str:
    """Matmuls whose weights have no data yet, with transposes between them that cancel."""
    rows, columns, weights = (
        f"tensor<1x{a}x{b}xf32>" for a, b in ((2, width), (width, 2), (width, width))
    )
    graph, value, swap = Graph(), "%input", "{perms = array<i32: 0, 2, 1>}"
    for _ in range(layers):
        data = f"dense_resource<__elided__> : {weights}"
        factor = graph.add(f'"tosa.const"() <{{values = {data}}}> : () -> {weights}')
        value = graph.add(
            f"tosa.matmul {value}, {factor}, {graph.zero}, {graph.zero} : "
            f"({rows}, {weights}, tensor<1xf32>, tensor<1xf32>) -> {rows}"
        )
        value = graph.add(f"tosa.transpose {value} {swap} : ({rows}) -> {columns}")
        value = graph.add(f"tosa.tanh {value} : ({columns}) -> {columns}")
        value = graph.add(f"tosa.transpose {value} {swap} : ({columns}) -> {rows}")
    return graph.text(value).replace(TENSOR, rows)
