func.func @main(%arg0: tensor<1x1x5x4xi8>, %arg1: tensor<1x2x2x3xi8>) -> tensor<1x4x2x3xi8> {
  %0 = "tosa.const"() <{values = dense<[[[[5, 2, 0, -3], [-3, -7, -6, -7], [-5, 5, 2, 6]], [[0, 2, 7, 3], [2, 1, 1, 7], [-3, 5, 3, -7]]], [[[-2, 5, 1, -7], [4, 3, 5, -5], [-6, 5, -7, 1]], [[-6, -3, 0, -1], [-1, -7, -7, -6], [-7, 3, 0, 2]]], [[[-4, 2, 4, -2], [-1, 7, 5, 7], [-2, 3, 7, 2]], [[5, 3, 3, -2], [6, -5, 1, 3], [5, 0, -2, -3]]]]> : tensor<3x2x3x4xi8>}> : () -> tensor<3x2x3x4xi8>
  %1 = "tosa.const"() <{values = dense<[36, -71, -91]> : tensor<3xi32>}> : () -> tensor<3xi32>
  %2 = "tosa.const"() <{values = dense<-5> : tensor<1xi8>}> : () -> tensor<1xi8>
  %3 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %4 = tosa.conv2d %arg0, %0, %1, %2, %3 {acc_type = i32, dilation = array<i64: 1, 1>, pad = array<i64: 2, 7, 0, 1>, stride = array<i64: 8, 3>} : (tensor<1x1x5x4xi8>, tensor<3x2x3x4xi8>, tensor<3xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x2x3xi32>
  %5 = "tosa.const"() <{values = dense<1527890758> : tensor<1xi32>}> : () -> tensor<1xi32>
  %6 = "tosa.const"() <{values = dense<33> : tensor<1xi8>}> : () -> tensor<1xi8>
  %7 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %8 = "tosa.const"() <{values = dense<3> : tensor<1xi8>}> : () -> tensor<1xi8>
  %9 = tosa.rescale %4, %5, %6, %7, %8 {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true} : (tensor<1x2x2x3xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<1x2x2x3xi8>
  %10 = tosa.concat %9, %arg1 {axis = 1 : i32} : (tensor<1x2x2x3xi8>, tensor<1x2x2x3xi8>) -> tensor<1x4x2x3xi8>
  return %10 : tensor<1x4x2x3xi8>
}
