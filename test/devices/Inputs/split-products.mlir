func.func @main(%arg0: tensor<1x3x4xi8>, %arg1: tensor<1x2x2xi8>) -> tensor<1x3x2xi32> {
  %0 = tosa.const_shape  {values = dense<[0, 0, 1]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %1 = tosa.const_shape  {values = dense<[1, 3, 2]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %2 = tosa.slice %arg0, %0, %1 : (tensor<1x3x4xi8>, !tosa.shape<3>, !tosa.shape<3>) -> tensor<1x3x2xi8>
  %3 = "tosa.const"() <{values = dense<-5> : tensor<1xi8>}> : () -> tensor<1xi8>
  %4 = "tosa.const"() <{values = dense<2> : tensor<1xi8>}> : () -> tensor<1xi8>
  %5 = tosa.matmul %2, %arg1, %3, %4 : (tensor<1x3x2xi8>, tensor<1x2x2xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x3x2xi32>
  return %5 : tensor<1x3x2xi32>
}
