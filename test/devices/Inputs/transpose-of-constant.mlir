func.func @main(%arg0: tensor<2x2x3x3xi8>) -> tensor<2x2x3x3xi32> {
  %0 = "tosa.const"() <{values = dense<[[[[5, 2, 0], [-3, -3, -7]], [[-6, -7, -5], [5, 2, 6]], [[0, 2, 7], [3, 2, 1]]], [[[1, 7, -3], [5, 3, -7]], [[-2, 5, 1], [-7, 4, 3]], [[5, -5, -6], [5, -7, 1]]]]> : tensor<2x3x2x3xi8>}> : () -> tensor<2x3x2x3xi8>
  %1 = tosa.transpose %0 {perms = array<i32: 0, 2, 1, 3>} : (tensor<2x3x2x3xi8>) -> tensor<2x2x3x3xi8>
  %2 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %3 = tosa.mul %1, %arg0, %2 : (tensor<2x2x3x3xi8>, tensor<2x2x3x3xi8>, tensor<1xi8>) -> tensor<2x2x3x3xi32>
  return %3 : tensor<2x2x3x3xi32>
}
