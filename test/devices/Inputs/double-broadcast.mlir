func.func @main(%arg0: tensor<4x1xi8>, %arg1: tensor<1x3xi8>) -> (tensor<4x3xi32>, tensor<1x4xi8>) {
  %0 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %1 = tosa.mul %arg0, %arg1, %0 : (tensor<4x1xi8>, tensor<1x3xi8>, tensor<1xi8>) -> tensor<4x3xi32>
  %2 = tosa.const_shape  {values = dense<[1, 4]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %3 = tosa.reshape %arg0, %2 : (tensor<4x1xi8>, !tosa.shape<2>) -> tensor<1x4xi8>
  return %1, %3 : tensor<4x3xi32>, tensor<1x4xi8>
}
