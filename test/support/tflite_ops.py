"""Seeded TensorFlow Lite models of one op, with 8 or 16 bits, and small float networks."""

import flatbuffers
import numpy as np
from tflite_micro.tensorflow.lite.micro.python import schema_py_generated as schema

_SAME, _VALID = schema.Padding.SAME, schema.Padding.VALID


class OneOp:
    """Each method that is named as an op builds that op."""

    def __init__(self, name, dtype, seed, is_sparse=False):
        self.random, self.dtype, self.name = np.random.default_rng(seed), np.dtype(dtype), name
        self.top = 2 ** (8 * self.dtype.itemsize - 1)
        self.model, self.graph = schema.ModelT(), schema.SubGraphT()
        self.model.version, self.model.subgraphs = 3, [self.graph]
        self.model.buffers, self.graph.tensors, self.graph.inputs = [schema.BufferT()], [], []
        self.inputs, self.is_sparse = [], is_sparse
        self.shape = [1, *self.random.integers(5, 12, 2).tolist(), self.pick(3, 8, 19, 40)]
        getattr(self, name)()

    def flatbuffer(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def grid(self, largest=4.0):
        scale = largest * self.random.uniform(0.6, 1) / self.top
        return scale, int(self.random.integers(-30, 30)) * (self.top == 128)

    def tensor(self, shape, grid=None, data=None, dtype=None, axis=0):
        tensor, buffer = schema.TensorT(), schema.BufferT()
        dtype = np.dtype(dtype or (self.dtype if data is None else data.dtype))
        tensor.shape, tensor.type = list(shape), getattr(schema.TensorType, dtype.name.upper())
        tensor.name, tensor.buffer = f"t{len(self.graph.tensors)}", len(self.model.buffers)
        buffer.data = None if data is None else np.frombuffer(data.tobytes(), np.uint8)
        if grid:
            scales = np.atleast_1d(grid[0]).tolist()
            tensor.quantization = quantization = schema.QuantizationParametersT()
            quantization.scale, quantization.zeroPoint = scales, [grid[1]] * len(scales)
            quantization.quantizedDimension = axis
        self.model.buffers.append(buffer)
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def argument(self, shape, grid):
        rows = self.random.uniform(0.2, 1, (*shape[:-1], 1))
        numbers = self.random.integers(-self.top, self.top, shape) * rows
        self.inputs.append(numbers.astype(self.dtype))
        self.graph.inputs.append(self.tensor(shape, grid))
        return self.graph.inputs[-1]

    def ints(self, numbers):
        return self.tensor(np.shape(numbers), data=np.int32(numbers))

    def op(self, inputs, output, options=None, **fields):
        code, op = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = getattr(schema.BuiltinOperator, self.name.upper())
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        op.inputs, op.outputs = inputs, [output]
        if options:
            op.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            op.builtinOptions = getattr(schema, f"{options}OptionsT")()
            vars(op.builtinOptions).update(fields)
        self.model.operatorCodes, self.graph.operators, self.graph.outputs = [code], [op], [output]

    def parameters(self, shape, axis, scale):
        """Weights and a bias, which keep the result in a range of about 4."""
        count = shape[axis]
        scales = self.random.uniform(0.5, 1, count) / 64 / np.sqrt(np.prod(shape) / count)
        scales = np.float32(scales)
        weights = self.random.integers(-127, 128, shape).astype(np.int8)
        weights = self.pick(weights, weights, weights // 64 * 50, weights // 16 * 9)
        if self.is_sparse:
            weights[..., ::2] = 0
        bias = self.random.integers(-9999, 9999, count).astype("i4" if self.top == 128 else "i8")
        return [
            self.tensor(shape, (scales, 0), weights, axis=axis),
            self.tensor([count], (scales * np.float32(scale), 0), bias),
        ]

    def window(self, dilates):
        kernel, stride = self.random.integers(1, 4, (2, 2)).tolist()
        dilation = self.pick(1, 2) if dilates and stride == [1, 1] else 1
        padding = self.pick(_SAME, _VALID)
        sizes = [
            -(-(size - (padding == _VALID) * (taps - 1) * dilation) // step)
            for size, taps, step in zip(self.shape[1:3], kernel, stride, strict=True)
        ]
        fields = {"padding": padding, "strideH": stride[0], "strideW": stride[1]}
        return kernel, sizes, {**fields, "dilationHFactor": dilation, "dilationWFactor": dilation}

    def conv_2d(self):
        (kernel, sizes, fields), grid, count = self.window(True), self.grid(), self.pick(5, 33, 70)
        x = self.argument(self.shape, grid)
        constants = self.parameters([count, *kernel, self.shape[3]], 0, grid[0])
        self.op([x, *constants], self.tensor([1, *sizes, count], self.grid()), "Conv2D", **fields)

    def depthwise_conv_2d(self):
        (kernel, sizes, fields), grid, count = self.window(True), self.grid(), self.shape[3]
        inputs = [
            self.argument(self.shape, grid),
            *self.parameters([1, *kernel, count], 3, grid[0]),
        ]
        output = self.tensor([1, *sizes, count], self.grid())
        self.op(inputs, output, "DepthwiseConv2D", depthMultiplier=1, **fields)

    def transpose_conv(self):
        grid, shape = self.grid(), [1, 2 * self.shape[1], 2 * self.shape[2], 6]
        x = self.argument(self.shape, grid)
        weights, bias = self.parameters([6, 3, 3, self.shape[3]], 0, grid[0])
        inputs, fields = [self.ints(shape), weights, x, bias], {"strideH": 2, "strideW": 2}
        self.op(inputs, self.tensor(shape, self.grid()), "TransposeConv", padding=_SAME, **fields)

    def fully_connected(self):
        grid = self.grid()
        inputs = [self.argument([3, 150], grid), *self.parameters([37, 150], 0, grid[0])]
        self.op(inputs, self.tensor([3, 37], self.grid()), "FullyConnected")

    def max_pool_2d(self):
        (kernel, sizes, fields), grid = self.window(False), self.grid()
        x, output = self.argument(self.shape, grid), self.tensor([1, *sizes, self.shape[3]], grid)
        self.op([x], output, "Pool2D", filterHeight=kernel[0], filterWidth=kernel[1], **fields)

    def add(self):
        other = [self.pick(1, dim, dim) for dim in self.shape]
        inputs = [self.argument(each, self.grid()) for each in (self.shape, other)]
        output = self.tensor(self.shape, self.grid(8))
        self.op(inputs[:: self.pick(1, -1)], output, self.name.title())

    def maximum(self):
        grid = self.grid()
        inputs = [self.argument(self.shape, grid) for _ in range(2)]
        self.op(inputs, self.tensor(self.shape, grid), "MaximumMinimum")

    def unary(self, grid, options=None, **fields):
        x = self.argument(self.shape, self.grid())
        self.op([x], self.tensor(self.shape, grid), options, **fields)

    def quantize(self):
        self.unary(self.grid())

    def leaky_relu(self):
        self.unary(self.grid(), "LeakyRelu", alpha=0.2)

    def softmax(self):
        self.unary((1 / 256, -128) if self.top == 128 else (2**-15, 0), "Softmax", beta=1.0)

    def logistic(self):
        self.unary((1 / 256, -128) if self.top == 128 else (2**-15, 0))

    def tanh(self):
        self.unary((1 / self.top, 0))

    def mean(self):
        inputs = [self.argument(self.shape, self.grid()), self.ints([1, 2])]
        output = self.tensor([1, 1, 1, self.shape[3]], self.grid(1))
        self.op(inputs, output, "Reducer", keepDims=True)

    def transpose(self):
        grid, order = self.grid(), [0, *self.pick([2, 1, 3], [3, 1, 2], [1, 3, 2], [3, 2, 1])]
        inputs = [self.argument(self.shape, grid), self.ints(order)]
        self.op(inputs, self.tensor([self.shape[axis] for axis in order], grid), "Transpose")

    def resize_nearest_neighbor(self):
        grid, sizes = self.grid(), [2 * self.shape[1], 2 * self.shape[2]]
        inputs = [self.argument(self.shape, grid), self.ints(sizes)]
        output = self.tensor([1, *sizes, self.shape[3]], grid)
        self.op(inputs, output, "ResizeNearestNeighbor", halfPixelCenters=True)

    def resize_bilinear(self):
        grid, sizes = self.grid(), [3 * self.shape[1], 2 * self.shape[2] + 1]
        inputs = [self.argument(self.shape, grid), self.ints(sizes)]
        output = self.tensor([1, *sizes, self.shape[3]], grid)
        self.op(inputs, output, "ResizeBilinear", halfPixelCenters=True)

    def batch_matmul(self):
        inputs = [self.argument(shape, self.grid()) for shape in ([2, 5, 19], [2, 19, 7])]
        self.op(inputs, self.tensor([2, 5, 7], self.grid(32)), "BatchMatMul")

    average_pool_2d, sub, mul, minimum, abs = max_pool_2d, add, add, maximum, quantize
    hard_swish = quantize


class Network(OneOp):
    """Float ops that a test adds one by one."""

    def __init__(self):
        super().__init__("start", np.float32, 0)

    def start(self):
        self.model.operatorCodes, self.graph.operators = [], []

    def input(self, name, *sizes):
        """An open size is -1, which the file stores as 1."""
        self.graph.inputs.append(self.tensor(np.abs(sizes).tolist()))
        self.graph.tensors[-1].name, self.graph.tensors[-1].shapeSignature = name, list(sizes)
        return self.graph.inputs[-1]

    def then(self, kind, inputs, name, shape=(1,), dtype=None, options=None, grid=None, **fields):
        """The result is the model's output, until another op follows."""
        codes, operators = self.model.operatorCodes, self.graph.operators
        self.name, result = kind, self.tensor(shape, grid, dtype=dtype)
        self.graph.tensors[result].name = name
        self.op(inputs, result, options, **fields)
        self.graph.operators[0].opcodeIndex = len(codes)
        self.model.operatorCodes[:0], self.graph.operators[:0] = codes, operators
        return result
