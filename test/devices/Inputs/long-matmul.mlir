func.func @main(%arg0: tensor<2x65537x1xi8>, %arg1: tensor<2x1x2xi8>) -> tensor<2x65537x2xi32> {
  %0 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %1 = tosa.matmul %arg0, %arg1, %0, %0 : (tensor<2x65537x1xi8>, tensor<2x1x2xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2x65537x2xi32>
  return %1 : tensor<2x65537x2xi32>
}
