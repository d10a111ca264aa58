// Valid in LLVM 19, with what the reference model cannot run.
!q = tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5:-3>>
!u = tensor<1x4x4x2x!quant.uniform<u8:f32, 0.5:130>>
!w = tensor<2x1x1x2x!quant.uniform<i8<-127:127>:f32:0, {0.25, 0.125}>>
!sum = tensor<1x4x4x2xi32>

tosa.variable @state = dense<1> : tensor<2xi32>

func.func @quantized_types(%u: !u) -> tensor<1x5x4x2x!quant.uniform<i8:f32, 0.5:-3>> {
  %w = "tosa.const"() <{value = dense<1> : tensor<2x1x1x2xi8>}> : () -> !w
  %b = "tosa.const"() <{value = dense_resource<bias> : tensor<2xi32>}> : () -> tensor<2xi32>
  %amounts = "tosa.const"() <{value = dense<[[0, 0], [0, 1], [0, 0], [0, 0]]> : tensor<4x2xi64>}> : () -> tensor<4x2xi64>
  %0 = tosa.rescale %u {double_round = false, input_zp = 130 : i32, multiplier = array<i32: 1073741824>, output_zp = -3 : i32, per_channel = false, scale32 = true, shift = array<i8: 30>} : (!u) -> !q
  %1 = tosa.conv2d %0, %w, %b {dilation = array<i64: 1, 1>, local_bound = true, pad = array<i64: 0, 0, 0, 0>, quantization_info = #tosa.conv_quant<input_zp = -3, weight_zp = 0>, stride = array<i64: 1, 1>} : (!q, !w, tensor<2xi32>) -> !sum
  %2 = tosa.rescale %1 {double_round = true, input_zp = 0 : i32, multiplier = array<i32: 1073741824>, output_zp = -3 : i32, per_channel = false, scale32 = true, shift = array<i8: 34>} : (!sum) -> !q
  %3 = tosa.clamp %2 {max_fp = 0.0 : f32, max_int = 127 : i64, min_fp = 0.0 : f32, min_int = -3 : i64} : (!q) -> !q
  %4 = tosa.pad %3, %amounts {quantization_info = #tosa.pad_quant<input_zp = -3>} : (!q, tensor<4x2xi64>) -> tensor<1x5x4x2x!quant.uniform<i8:f32, 0.5:-3>>
  return %4 : tensor<1x5x4x2x!quant.uniform<i8:f32, 0.5:-3>>
}

func.func @others(%x: tensor<1x4x4xf32>, %half: tensor<2xf16>, %go: tensor<i1>, %n: i32, %s: i8, %scalar: tensor<f32>, %rows: tensor<?x3xf32>, %w: tensor<4x3xf32>, %b: tensor<4xf32>) {
  tosa.variable @local : tensor<2xi32>
  %0 = tosa.variable.read @state : tensor<2xi32>
  tosa.variable.write @local, %0 : tensor<2xi32>
  %1:2 = tosa.fft2d %x, %x {inverse = true} : (tensor<1x4x4xf32>, tensor<1x4x4xf32>) -> (tensor<1x4x4xf32>, tensor<1x4x4xf32>)
  %2:2 = tosa.rfft2d %x : (tensor<1x4x4xf32>) -> (tensor<1x4x3xf32>, tensor<1x4x3xf32>)
  %3 = tosa.clamp %half {max_fp = 3.40282347E+38 : f32, max_int = 2147483647 : i64, min_fp = 0.0 : f32, min_int = 0 : i64} : (tensor<2xf16>) -> tensor<2xf16>
  %4 = tosa.apply_scale %n, %n, %s {double_round = true} : (i32, i32, i8) -> i32
  %5 = tosa.custom %x {domain_name = "d", implementation_attrs = "i", operator_name = "o"} : (tensor<1x4x4xf32>) -> tensor<1x4x4xf32>
  %6 = tosa.arithmetic_right_shift %0, %0 {round = true} : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  %7 = tosa.cond_if %go -> (tensor<f32>) {
    %8 = tosa.negate %scalar : (tensor<f32>) -> tensor<f32>
    tosa.yield %8 : tensor<f32>
  } else {
    %8 = tosa.reduce_sum %scalar {axis = 0 : i32} : (tensor<f32>) -> tensor<f32>
    tosa.yield %8 : tensor<f32>
  }
  %9 = tosa.fully_connected %rows, %w, %b : (tensor<?x3xf32>, tensor<4x3xf32>, tensor<4xf32>) -> tensor<?x4xf32>
  %10 = tosa.reshape %scalar {new_shape = array<i64>} : (tensor<f32>) -> tensor<f32>
  return
}

{-#
  dialect_resources: { builtin: { bias: "0x040000000500000006000000" } }
#-}
