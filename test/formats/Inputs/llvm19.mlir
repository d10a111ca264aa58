// Each function is valid in LLVM 19, and has what TOSA 1.0 spells otherwise.

func.func @transpose(%x: tensor<2x3x4xf32>) -> (tensor<4x2x3xf32>, tensor<3x4x2xf32>) {
  %narrow = "tosa.const"() <{value = dense<[2, 0, 1]> : tensor<3xi32>}> : () -> tensor<3xi32>
  %other = arith.constant dense<[1, 2, 0]> : tensor<3xi64>
  %0 = tosa.transpose %x, %narrow : (tensor<2x3x4xf32>, tensor<3xi32>) -> tensor<4x2x3xf32>
  %1 = tosa.transpose %x, %other : (tensor<2x3x4xf32>, tensor<3xi64>) -> tensor<3x4x2xf32>
  return %0, %1 : tensor<4x2x3xf32>, tensor<3x4x2xf32>
}

func.func @shapes(%x: tensor<2x3x4xf32>) -> tensor<6x2xf32> {
  %0 = tosa.reshape %x {new_shape = array<i64: -1, 4>} : (tensor<2x3x4xf32>) -> tensor<6x4xf32>
  %1 = tosa.slice %0 {size = array<i64: 3, 2>, start = array<i64: 2, 1>} : (tensor<6x4xf32>) -> tensor<3x2xf32>
  %2 = tosa.tile %1 {multiples = array<i64: 2, 1>} : (tensor<3x2xf32>) -> tensor<6x2xf32>
  return %2 : tensor<6x2xf32>
}

func.func @resize(%x: tensor<1x3x4x2xf32>) -> tensor<1x6x7x2xf32> {
  %0 = tosa.resize %x {border = array<i64: 1, 0>, mode = "BILINEAR", offset = array<i64: -1, 0>, scale = array<i64: 4, 2, 2, 1>} : (tensor<1x3x4x2xf32>) -> tensor<1x6x7x2xf32>
  return %0 : tensor<1x6x7x2xf32>
}

func.func @pad(%x: tensor<2x3xf32>, %bytes: tensor<2x3xi8>) -> (tensor<3x8xf32>, tensor<3x8xf32>, tensor<3x8xi8>) {
  %amounts = "tosa.const"() <{value = dense<[[1, 0], [2, 3]]> : tensor<2x2xi32>}> : () -> tensor<2x2xi32>
  %fill = "tosa.const"() <{value = dense<2.5> : tensor<f32>}> : () -> tensor<f32>
  %0 = tosa.pad %x, %amounts : (tensor<2x3xf32>, tensor<2x2xi32>) -> tensor<3x8xf32>
  %1 = tosa.pad %x, %amounts, %fill : (tensor<2x3xf32>, tensor<2x2xi32>, tensor<f32>) -> tensor<3x8xf32>
  %2 = tosa.pad %bytes, %amounts {quantization_info = #tosa.pad_quant<input_zp = -7>} : (tensor<2x3xi8>, tensor<2x2xi32>) -> tensor<3x8xi8>
  return %0, %1, %2 : tensor<3x8xf32>, tensor<3x8xf32>, tensor<3x8xi8>
}

func.func @mul(%x: tensor<6xf32>, %bytes: tensor<6xi8>) -> (tensor<6xf32>, tensor<6xi32>) {
  %0 = tosa.mul %x, %x {shift = 0 : i8, user.note = "kept"} : (tensor<6xf32>, tensor<6xf32>) -> tensor<6xf32>
  %wide = tosa.cast %bytes : (tensor<6xi8>) -> tensor<6xi32>
  %1 = tosa.mul %wide, %wide {shift = 3 : i8} : (tensor<6xi32>, tensor<6xi32>) -> tensor<6xi32>
  return %0, %1 : tensor<6xf32>, tensor<6xi32>
}

func.func @clamp(%x: tensor<32xf32>, %bytes: tensor<32xi8>) -> (tensor<32xf32>, tensor<32xi8>) {
  %0 = tosa.clamp %x {max_fp = 0.5 : f32, max_int = 9 : i64, min_fp = -0.25 : f32, min_int = -9 : i64} : (tensor<32xf32>) -> tensor<32xf32>
  %1 = tosa.clamp %bytes {max_fp = 0.0 : f32, max_int = 2147483647 : i64, min_fp = 0.0 : f32, min_int = -3 : i64} : (tensor<32xi8>) -> tensor<32xi8>
  return %0, %1 : tensor<32xf32>, tensor<32xi8>
}

func.func @renamed(%x: tensor<2x3xf32>, %bytes: tensor<6xi8>) -> (tensor<2x1xf32>, tensor<6xi32>) {
  %0 = tosa.reduce_prod %x {axis = 1 : i32} : (tensor<2x3xf32>) -> tensor<2x1xf32>
  %wide = tosa.cast %bytes : (tensor<6xi8>) -> tensor<6xi32>
  %three = "tosa.const"() <{value = dense<3> : tensor<6xi32>}> : () -> tensor<6xi32>
  %1 = tosa.int_div %wide, %three : (tensor<6xi32>, tensor<6xi32>) -> tensor<6xi32>
  return %0, %1 : tensor<2x1xf32>, tensor<6xi32>
}

func.func @lower_ranks(%x: tensor<3x3x3xf32>, %row: tensor<3xf32>, %scalar: tensor<f32>) -> tensor<3x3x3xf32> {
  %0 = tosa.sub %row, %x : (tensor<3xf32>, tensor<3x3x3xf32>) -> tensor<3x3x3xf32>
  %1 = tosa.mul %0, %scalar {shift = 0 : i8} : (tensor<3x3x3xf32>, tensor<f32>) -> tensor<3x3x3xf32>
  %2 = tosa.greater %1, %row : (tensor<3x3x3xf32>, tensor<3xf32>) -> tensor<3x3x3xi1>
  %3 = tosa.select %2, %scalar, %1 : (tensor<3x3x3xi1>, tensor<f32>, tensor<3x3x3xf32>) -> tensor<3x3x3xf32>
  %4 = tosa.maximum %3, %row : (tensor<3x3x3xf32>, tensor<3xf32>) -> tensor<3x3x3xf32>
  return %4 : tensor<3x3x3xf32>
}

// No stride fits exactly: the last rows of padding, or of the input, are in no window.
func.func @uneven_strides(%x: tensor<1x8x9x2xf32>, %w: tensor<3x3x2x2xf32>, %dw: tensor<3x2x2x1xf32>, %b: tensor<3xf32>, %db: tensor<2xf32>) -> (tensor<1x4x3x3xf32>, tensor<1x4x3x2xf32>, tensor<1x4x3x2xf32>, tensor<1x4x3x2xf32>) {
  %0 = tosa.conv2d %x, %w, %b {dilation = array<i64: 1, 2>, pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 2, 3>} : (tensor<1x8x9x2xf32>, tensor<3x3x2x2xf32>, tensor<3xf32>) -> tensor<1x4x3x3xf32>
  %1 = tosa.depthwise_conv2d %x, %dw, %db {dilation = array<i64: 1, 1>, pad = array<i64: 1, 1, 0, 0>, stride = array<i64: 2, 3>} : (tensor<1x8x9x2xf32>, tensor<3x2x2x1xf32>, tensor<2xf32>) -> tensor<1x4x3x2xf32>
  %2 = tosa.max_pool2d %x {kernel = array<i64: 3, 2>, pad = array<i64: 1, 1, 0, 0>, stride = array<i64: 2, 3>} : (tensor<1x8x9x2xf32>) -> tensor<1x4x3x2xf32>
  %3 = tosa.avg_pool2d %x {acc_type = f32, kernel = array<i64: 3, 2>, pad = array<i64: 1, 0, 0, 0>, stride = array<i64: 2, 3>} : (tensor<1x8x9x2xf32>) -> tensor<1x4x3x2xf32>
  return %0, %1, %2, %3 : tensor<1x4x3x3xf32>, tensor<1x4x3x2xf32>, tensor<1x4x3x2xf32>, tensor<1x4x3x2xf32>
}

func.func @conv3d(%x: tensor<1x3x4x3x2xf32>, %w: tensor<2x2x1x2x2xf32>, %b: tensor<2xf32>) -> tensor<1x2x2x2x2xf32> {
  %0 = tosa.conv3d %x, %w, %b {dilation = array<i64: 1, 1, 1>, pad = array<i64: 0, 0, 0, 0, 0, 0>, stride = array<i64: 1, 2, 1>} : (tensor<1x3x4x3x2xf32>, tensor<2x2x1x2x2xf32>, tensor<2xf32>) -> tensor<1x2x2x2x2xf32>
  return %0 : tensor<1x2x2x2x2xf32>
}

func.func @transpose_conv2d(%x: tensor<1x3x3x2xf32>, %w: tensor<3x2x2x2xf32>, %b: tensor<3xf32>) -> tensor<1x6x6x3xf32> {
  %0 = tosa.transpose_conv2d %x, %w, %b {out_pad = array<i64: 0, 0, 0, 0>, out_shape = array<i64: 1, 6, 6, 3>, stride = array<i64: 2, 2>} : (tensor<1x3x3x2xf32>, tensor<3x2x2x2xf32>, tensor<3xf32>) -> tensor<1x6x6x3xf32>
  return %0 : tensor<1x6x6x3xf32>
}

// The size of the result counts, whatever the border or the padding at the end says.
func.func @sizes_from_results(%x: tensor<1x3x4x2xf32>, %w: tensor<3x3x2x2xf32>, %b: tensor<3xf32>) -> (tensor<1x6x5x2xf32>, tensor<1x6x9x3xf32>) {
  %0 = tosa.resize %x {border = array<i64: 0, 0>, mode = "BILINEAR", offset = array<i64: 0, 0>, scale = array<i64: 2, 1, 3, 2>} : (tensor<1x3x4x2xf32>) -> tensor<1x6x5x2xf32>
  %1 = tosa.transpose_conv2d %x, %w, %b {out_pad = array<i64: 0, 0, 0, 0>, out_shape = array<i64: 1, 6, 9, 3>, stride = array<i64: 2, 2>} : (tensor<1x3x4x2xf32>, tensor<3x3x2x2xf32>, tensor<3xf32>) -> tensor<1x6x9x3xf32>
  return %0, %1 : tensor<1x6x5x2xf32>, tensor<1x6x9x3xf32>
}

func.func @fully_connected(%x: tensor<2x3xf32>, %w: tensor<4x3xf32>, %b: tensor<4xf32>, %qx: tensor<2x3xi8>, %qw: tensor<4x3xi8>) -> (tensor<2x4xf32>, tensor<2x4xi32>) {
  %0 = tosa.fully_connected %x, %w, %b : (tensor<2x3xf32>, tensor<4x3xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  %qb = "tosa.const"() <{value = dense<[1, -2, 3, -4]> : tensor<4xi32>}> : () -> tensor<4xi32>
  %1 = tosa.fully_connected %qx, %qw, %qb {quantization_info = #tosa.conv_quant<input_zp = -128, weight_zp = 5>} : (tensor<2x3xi8>, tensor<4x3xi8>, tensor<4xi32>) -> tensor<2x4xi32>
  return %0, %1 : tensor<2x4xf32>, tensor<2x4xi32>
}

func.func @zero_points(%x: tensor<1x4x4x2xi8>, %w: tensor<2x3x3x2xi8>, %a: tensor<1x3x3xi8>, %b: tensor<1x3x3xi8>) -> (tensor<1x4x4x2xi32>, tensor<1x3x3xi32>, tensor<1x2x2x2xi8>, tensor<1x3x3xi8>) {
  %bias = "tosa.const"() <{value = dense<[10, -20]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %0 = tosa.conv2d %x, %w, %bias {dilation = array<i64: 1, 1>, pad = array<i64: 1, 1, 1, 1>, quantization_info = #tosa.conv_quant<input_zp = 3, weight_zp = -4>, stride = array<i64: 1, 1>} : (tensor<1x4x4x2xi8>, tensor<2x3x3x2xi8>, tensor<2xi32>) -> tensor<1x4x4x2xi32>
  %1 = tosa.matmul %a, %b {quantization_info = #tosa.matmul_quant<a_zp = 7, b_zp = -2>} : (tensor<1x3x3xi8>, tensor<1x3x3xi8>) -> tensor<1x3x3xi32>
  %2 = tosa.avg_pool2d %x {acc_type = i32, kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, quantization_info = #tosa.unary_quant<input_zp = 9, output_zp = -6>, stride = array<i64: 2, 2>} : (tensor<1x4x4x2xi8>) -> tensor<1x2x2x2xi8>
  %3 = tosa.negate %a {quantization_info = #tosa.unary_quant<input_zp = 11, output_zp = -5>} : (tensor<1x3x3xi8>) -> tensor<1x3x3xi8>
  return %0, %1, %2, %3 : tensor<1x4x4x2xi32>, tensor<1x3x3xi32>, tensor<1x2x2x2xi8>, tensor<1x3x3xi8>
}

func.func @no_zero_points(%a: tensor<1x3x3xf32>) -> tensor<1x3x3xf32> {
  %0 = tosa.negate %a : (tensor<1x3x3xf32>) -> tensor<1x3x3xf32>
  %1 = tosa.matmul %a, %0 : (tensor<1x3x3xf32>, tensor<1x3x3xf32>) -> tensor<1x3x3xf32>
  return %1 : tensor<1x3x3xf32>
}

func.func @rescale(%x: tensor<32x2xi8>) -> (tensor<32x2xi8>, tensor<32x2xi8>, tensor<32x2xi32>) {
  %0 = tosa.rescale %x {double_round = true, input_zp = 4 : i32, multiplier = array<i32: 1073741824, 1518500250>, output_zp = -9 : i32, per_channel = true, scale32 = true, shift = array<i8: 32, 33>} : (tensor<32x2xi8>) -> tensor<32x2xi8>
  %1 = tosa.rescale %x {double_round = false, input_zp = 4 : i32, multiplier = array<i32: 1518500250>, output_zp = 0 : i32, per_channel = true, scale32 = true, shift = array<i8: 32>} : (tensor<32x2xi8>) -> tensor<32x2xi8>
  %2 = tosa.rescale %x {double_round = false, input_zp = 0 : i32, multiplier = array<i32: 19689>, output_zp = 0 : i32, per_channel = false, scale32 = false, shift = array<i8: 12>} : (tensor<32x2xi8>) -> tensor<32x2xi32>
  return %0, %1, %2 : tensor<32x2xi8>, tensor<32x2xi8>, tensor<32x2xi32>
}

func.func @unsigned(%x: tensor<32xi8>) -> tensor<32xi8> {
  %0 = tosa.rescale %x {double_round = false, input_zp = 3 : i32, multiplier = array<i32: 1073741824>, output_zp = 200 : i32, per_channel = false, scale32 = true, shift = array<i8: 30>} : (tensor<32xi8>) -> tensor<32xui8>
  %1 = tosa.rescale %0 {double_round = false, input_zp = 128 : i32, multiplier = array<i32: 1073741824>, output_zp = -2 : i32, per_channel = false, scale32 = true, shift = array<i8: 30>} : (tensor<32xui8>) -> tensor<32xi8>
  return %1 : tensor<32xi8>
}

func.func @along_an_axis(%x: tensor<2x3xf32>) -> (tensor<4xi32>, tensor<1x3xf32>) {
  %0 = tosa.reverse %x {axis = 1 : i32} : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %1 = tosa.concat %x, %0 {axis = 0 : i32} : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<4x3xf32>
  %2 = tosa.argmax %1 {axis = 1 : i32} : (tensor<4x3xf32>) -> tensor<4xi32>
  %3 = tosa.reduce_max %1 {axis = 0 : i32} : (tensor<4x3xf32>) -> tensor<1x3xf32>
  %4 = call @doubled(%3) : (tensor<1x3xf32>) -> tensor<1x3xf32>
  return %2, %4 : tensor<4xi32>, tensor<1x3xf32>
}

func.func private @doubled(%x: tensor<1x3xf32> {user.name = "x"}) -> tensor<1x3xf32> {
  %two = "tosa.const"() <{value = dense<2.0> : tensor<1x1xf32>}> : () -> tensor<1x1xf32>
  %0 = tosa.mul %x, %two {shift = 0 : i8} : (tensor<1x3xf32>, tensor<1x1xf32>) -> tensor<1x3xf32>
  return %0 : tensor<1x3xf32>
}

func.func @control_flow(%x: tensor<2xf32>) -> tensor<2xf32> {
  %zero = "tosa.const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
  %0:2 = tosa.while_loop (%i = %zero, %a = %x) : (tensor<i32>, tensor<2xf32>) -> (tensor<i32>, tensor<2xf32>) {
    %limit = "tosa.const"() <{value = dense<2> : tensor<i32>}> : () -> tensor<i32>
    %again = tosa.greater %limit, %i : (tensor<i32>, tensor<i32>) -> tensor<i1>
    tosa.yield %again : tensor<i1>
  } do {
  ^bb0(%i: tensor<i32>, %a: tensor<2xf32>):
    %one = "tosa.const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %next = tosa.add %i, %one : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %square = tosa.mul %a, %a {shift = 0 : i8} : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    tosa.yield %next, %square : tensor<i32>, tensor<2xf32>
  }
  return %0#1 : tensor<2xf32>
}
