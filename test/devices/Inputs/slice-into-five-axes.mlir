func.func @main(%arg0: tensor<2x4x3x2xi8>) -> tensor<1x3x3x2x1xi8> {
  %0 = tosa.const_shape  {values = dense<[0, 1, 1, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %1 = tosa.const_shape  {values = dense<[2, 3, 2, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %2 = tosa.slice %arg0, %0, %1 : (tensor<2x4x3x2xi8>, !tosa.shape<4>, !tosa.shape<4>) -> tensor<2x3x2x1xi8>
  %3 = tosa.const_shape  {values = dense<[1, 2, 3, 2, 1]> : tensor<5xindex>} : () -> !tosa.shape<5>
  %4 = tosa.reshape %2, %3 : (tensor<2x3x2x1xi8>, !tosa.shape<5>) -> tensor<1x2x3x2x1xi8>
  %5 = tosa.const_shape  {values = dense<[0, 0, 1, 0, 0, 0, 0, 0, 0, 0]> : tensor<10xindex>} : () -> !tosa.shape<10>
  %6 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %7 = tosa.pad %4, %5, %6 : (tensor<1x2x3x2x1xi8>, !tosa.shape<10>, tensor<1xi8>) -> tensor<1x3x3x2x1xi8>
  return %7 : tensor<1x3x3x2x1xi8>
}
