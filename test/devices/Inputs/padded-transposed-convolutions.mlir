func.func @main(%arg0: tensor<1x2x2x1xi8>) -> (tensor<1x4x5x2xi32>, tensor<1x4x5x2xi32>) {
  %0 = "tosa.const"() <{values = dense<[[[[5], [2]], [[0], [-3]]], [[[-3], [-7]], [[-6], [-7]]]]> : tensor<2x2x2x1xi8>}> : () -> tensor<2x2x2x1xi8>
  %1 = "tosa.const"() <{values = dense<-5> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %3 = "tosa.const"() <{values = dense<[-65, 62]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %4 = tosa.transpose_conv2d %arg0, %0, %3, %1, %2 {acc_type = i32, out_pad = array<i64: 0, 0, 1, 0>, stride = array<i64: 2, 2>} : (tensor<1x2x2x1xi8>, tensor<2x2x2x1xi8>, tensor<2xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x4x5x2xi32>
  %5 = "tosa.const"() <{values = dense<[[[[2], [6]], [[0], [2]]], [[[7], [3]], [[2], [1]]]]> : tensor<2x2x2x1xi8>}> : () -> tensor<2x2x2x1xi8>
  %6 = "tosa.const"() <{values = dense<-5> : tensor<1xi8>}> : () -> tensor<1xi8>
  %7 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %8 = "tosa.const"() <{values = dense<[12, 87]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %9 = tosa.transpose_conv2d %arg0, %5, %8, %6, %7 {acc_type = i32, out_pad = array<i64: 0, 0, 1, 0>, stride = array<i64: 2, 2>} : (tensor<1x2x2x1xi8>, tensor<2x2x2x1xi8>, tensor<2xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x4x5x2xi32>
  return %4, %9 : tensor<1x4x5x2xi32>, tensor<1x4x5x2xi32>
}
