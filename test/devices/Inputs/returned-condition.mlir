func.func @main(%arg0: tensor<2x8xi32>, %arg1: tensor<2x8xi32>, %arg2: tensor<2x8xi8>, %arg3: tensor<2x8xi8>) -> (tensor<2x8xi1>, tensor<2x8xi8>) {
  %0 = tosa.greater %arg0, %arg1 : (tensor<2x8xi32>, tensor<2x8xi32>) -> tensor<2x8xi1>
  %1 = tosa.select %0, %arg2, %arg3 : (tensor<2x8xi1>, tensor<2x8xi8>, tensor<2x8xi8>) -> tensor<2x8xi8>
  return %0, %1 : tensor<2x8xi1>, tensor<2x8xi8>
}
