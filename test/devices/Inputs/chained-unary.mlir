func.func @main(%arg0: tensor<4x2xi8>, %arg1: tensor<4x2xi32>) -> tensor<4x4xi32> {
  %0 = tosa.cast %arg0 : (tensor<4x2xi8>) -> tensor<4x2xi32>
  %1 = tosa.abs %0 : (tensor<4x2xi32>) -> tensor<4x2xi32>
  %2 = tosa.concat %arg1, %1 {axis = 1 : i32} : (tensor<4x2xi32>, tensor<4x2xi32>) -> tensor<4x4xi32>
  return %2 : tensor<4x4xi32>
}
