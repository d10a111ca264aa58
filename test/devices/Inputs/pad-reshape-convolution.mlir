func.func @main(%arg0: tensor<1x2x2x4xi8>) -> tensor<2x3x3x2xi8> {
  %0 = tosa.const_shape  {values = dense<[0, 0, 1, 1, 1, 1, 0, 0]> : tensor<8xindex>} : () -> !tosa.shape<8>
  %1 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = tosa.pad %arg0, %0, %1 : (tensor<1x2x2x4xi8>, !tosa.shape<8>, tensor<1xi8>) -> tensor<1x4x4x4xi8>
  %3 = tosa.const_shape  {values = dense<[2, 4, 4, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %4 = tosa.reshape %2, %3 : (tensor<1x4x4x4xi8>, !tosa.shape<4>) -> tensor<2x4x4x2xi8>
  %5 = "tosa.const"() <{values = dense<[[[[5, 2], [0, -3]], [[-3, -7], [-6, -7]]], [[[-5, 5], [2, 6]], [[0, 2], [7, 3]]]]> : tensor<2x2x2x2xi8>}> : () -> tensor<2x2x2x2xi8>
  %6 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %7 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %8 = "tosa.const"() <{values = dense<[26, 9]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %9 = tosa.conv2d %4, %5, %8, %6, %7 {acc_type = i32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<2x4x4x2xi8>, tensor<2x2x2x2xi8>, tensor<2xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<2x3x3x2xi32>
  %10 = "tosa.const"() <{values = dense<1717986918> : tensor<1xi32>}> : () -> tensor<1xi32>
  %11 = "tosa.const"() <{values = dense<35> : tensor<1xi8>}> : () -> tensor<1xi8>
  %12 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %13 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %14 = tosa.rescale %9, %10, %11, %12, %13 {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true} : (tensor<2x3x3x2xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<2x3x3x2xi8>
  return %14 : tensor<2x3x3x2xi8>
}
