func.func @main(%arg0: tensor<1x3x2x2xi32>) -> tensor<1x3x4x2xi32> {
  %0 = "tosa.const"() <{values = dense<1610612736> : tensor<1xi32>}> : () -> tensor<1xi32>
  %1 = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %3 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %4 = tosa.rescale %arg0, %0, %1, %2, %3 {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true} : (tensor<1x3x2x2xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<1x3x2x2xi8>
  %5 = "tosa.const"() <{values = dense<[[[[5], [2]]], [[[0], [-3]]], [[[-3], [-7]]]]> : tensor<3x1x2x1xi8>}> : () -> tensor<3x1x2x1xi8>
  %6 = "tosa.const"() <{values = dense<-5> : tensor<1xi8>}> : () -> tensor<1xi8>
  %7 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %8 = "tosa.const"() <{values = dense<[-85, -96]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %9 = tosa.depthwise_conv2d %4, %5, %8, %6, %7 {acc_type = i32, dilation = array<i64: 3, 3>, pad = array<i64: 3, 3, 0, 2>, stride = array<i64: 1, 1>} : (tensor<1x3x2x2xi8>, tensor<3x1x2x1xi8>, tensor<2xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x3x4x2xi32>
  return %9 : tensor<1x3x4x2xi32>
}
