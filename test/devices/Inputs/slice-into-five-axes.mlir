func.func @main(%arg0: tensor<1x3x3x3xi16>) -> tensor<1x1x2x2x2xi32> {
  %0 = tosa.const_shape  {values = dense<[0, 1, 1, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %1 = tosa.const_shape  {values = dense<[1, 2, 2, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %2 = tosa.slice %arg0, %0, %1 : (tensor<1x3x3x3xi16>, !tosa.shape<4>, !tosa.shape<4>) -> tensor<1x2x2x2xi16>
  %3 = tosa.const_shape  {values = dense<[1, 1, 2, 2, 2]> : tensor<5xindex>} : () -> !tosa.shape<5>
  %4 = tosa.reshape %2, %3 : (tensor<1x2x2x2xi16>, !tosa.shape<5>) -> tensor<1x1x2x2x2xi16>
  %5 = tosa.cast %4 : (tensor<1x1x2x2x2xi16>) -> tensor<1x1x2x2x2xi32>
  return %5 : tensor<1x1x2x2x2xi32>
}
