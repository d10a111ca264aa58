func.func @main(%arg0: tensor<3x32769xi32>) -> tensor<2x32769xi32> {
  %0 = tosa.const_shape  {values = dense<[1, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %1 = tosa.const_shape  {values = dense<[2, 32769]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %2 = tosa.slice %arg0, %0, %1 : (tensor<3x32769xi32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x32769xi32>
  return %2 : tensor<2x32769xi32>
}
