func.func @main(%arg0: tensor<1x2x4x4xi8>) -> tensor<1x2x16xi32> {
  %0 = tosa.const_shape  {values = dense<1> : tensor<4xindex>} : () -> !tosa.shape<4>
  %1 = tosa.const_shape  {values = dense<0> : tensor<2xindex>} : () -> !tosa.shape<2>
  %2 = tosa.const_shape  {values = dense<0> : tensor<2xindex>} : () -> !tosa.shape<2>
  %3 = tosa.resize %arg0, %0, %1, %2 {mode = NEAREST_NEIGHBOR} : (tensor<1x2x4x4xi8>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x2x4x4xi8>
  %4 = tosa.const_shape  {values = dense<[1, 2, 16]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %5 = tosa.reshape %3, %4 : (tensor<1x2x4x4xi8>, !tosa.shape<3>) -> tensor<1x2x16xi8>
  %6 = tosa.cast %5 : (tensor<1x2x16xi8>) -> tensor<1x2x16xi32>
  %7 = tosa.abs %6 : (tensor<1x2x16xi32>) -> tensor<1x2x16xi32>
  return %7 : tensor<1x2x16xi32>
}
