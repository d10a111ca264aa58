func.func @main(%arg0: tensor<5x2xi8>) -> (tensor<1x5x2xi8>, tensor<1x2x5xi8>) {
  %0 = tosa.const_shape  {values = dense<[1, 5, 2]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %1 = tosa.reshape %arg0, %0 : (tensor<5x2xi8>, !tosa.shape<3>) -> tensor<1x5x2xi8>
  %2 = tosa.transpose %1 {perms = array<i32: 0, 2, 1>} : (tensor<1x5x2xi8>) -> tensor<1x2x5xi8>
  return %1, %2 : tensor<1x5x2xi8>, tensor<1x2x5xi8>
}
