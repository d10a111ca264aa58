func.func @main(%arg0: tensor<1x4x3x3xi8>) -> tensor<1x4x3x4xi32> {
  %0 = tosa.const_shape  {values = dense<[0, 1, 1, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %1 = tosa.const_shape  {values = dense<[1, 3, 2, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %2 = tosa.slice %arg0, %0, %1 : (tensor<1x4x3x3xi8>, !tosa.shape<4>, !tosa.shape<4>) -> tensor<1x3x2x2xi8>
  %3 = "tosa.const"() <{values = dense<[[[[5, 2], [0, -3]], [[-3, -7], [-6, -7]]], [[[-5, 5], [2, 6]], [[0, 2], [7, 3]]]]> : tensor<2x2x2x2xi8>}> : () -> tensor<2x2x2x2xi8>
  %4 = "tosa.const"() <{values = dense<-5> : tensor<1xi8>}> : () -> tensor<1xi8>
  %5 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %6 = "tosa.const"() <{values = dense<[26, 9, 12, 87]> : tensor<4xi32>}> : () -> tensor<4xi32>
  %7 = tosa.depthwise_conv2d %2, %3, %6, %4, %5 {acc_type = i32, dilation = array<i64: 1, 1>, pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 1, 1>} : (tensor<1x3x2x2xi8>, tensor<2x2x2x2xi8>, tensor<4xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x4x3x4xi32>
  return %7 : tensor<1x4x3x4xi32>
}
