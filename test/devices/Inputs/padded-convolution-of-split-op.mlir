func.func @main(%arg0: tensor<1x2x2x3xi8>, %arg1: tensor<1x3x3x6xi8>) -> tensor<1x2x2x1xi32> {
  %0 = "tosa.const"() <{values = dense<[[[[5, 2], [0, -3], [-3, -7]]]]> : tensor<1x1x3x2xi8>}> : () -> tensor<1x1x3x2xi8>
  %1 = "tosa.const"() <{values = dense<-5> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %3 = "tosa.const"() <{values = dense<[-85, -96, -65, 62, 30, 82]> : tensor<6xi32>}> : () -> tensor<6xi32>
  %4 = tosa.depthwise_conv2d %arg0, %0, %3, %1, %2 {acc_type = i32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x2x2x3xi8>, tensor<1x1x3x2xi8>, tensor<6xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x2x6xi32>
  %5 = "tosa.const"() <{values = dense<1614507167> : tensor<1xi32>}> : () -> tensor<1xi32>
  %6 = "tosa.const"() <{values = dense<35> : tensor<1xi8>}> : () -> tensor<1xi8>
  %7 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %8 = "tosa.const"() <{values = dense<3> : tensor<1xi8>}> : () -> tensor<1xi8>
  %9 = tosa.rescale %4, %5, %6, %7, %8 {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true} : (tensor<1x2x2x6xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<1x2x2x6xi8>
  %10 = "tosa.const"() <{values = dense<-5> : tensor<1xi8>}> : () -> tensor<1xi8>
  %11 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %12 = "tosa.const"() <{values = dense<21> : tensor<1xi32>}> : () -> tensor<1xi32>
  %13 = tosa.conv2d %9, %arg1, %12, %10, %11 {acc_type = i32, dilation = array<i64: 1, 1>, pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 1, 1>} : (tensor<1x2x2x6xi8>, tensor<1x3x3x6xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x2x1xi32>
  return %13 : tensor<1x2x2x1xi32>
}
