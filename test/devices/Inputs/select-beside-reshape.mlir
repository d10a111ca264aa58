func.func @main(%arg0: tensor<2x3xi8>, %arg1: tensor<2x3xi1>, %arg2: tensor<2x3xi8>) -> (tensor<2x3xi8>, tensor<3x2xi8>) {
  %0 = tosa.select %arg1, %arg0, %arg2 : (tensor<2x3xi1>, tensor<2x3xi8>, tensor<2x3xi8>) -> tensor<2x3xi8>
  %1 = tosa.const_shape  {values = dense<[3, 2]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %2 = tosa.reshape %arg0, %1 : (tensor<2x3xi8>, !tosa.shape<2>) -> tensor<3x2xi8>
  return %0, %2 : tensor<2x3xi8>, tensor<3x2xi8>
}
