func.func @main(%arg0: tensor<1x2x17x4xi8>, %arg1: tensor<1x1x4x4xi8>) -> tensor<1x1x8x4xi8> {
  %0 = "tosa.const"() <{values = dense<4> : tensor<1xi8>}> : () -> tensor<1xi8>
  %1 = "tosa.const"() <{values = dense<-9> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = tosa.avg_pool2d %arg0, %0, %1 {acc_type = i32, kernel = array<i64: 2, 4>, pad = array<i64: 0, 0, 0, 2>, stride = array<i64: 1, 5>} : (tensor<1x2x17x4xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x1x4x4xi8>
  %3 = tosa.concat %arg1, %2 {axis = 2 : i32} : (tensor<1x1x4x4xi8>, tensor<1x1x4x4xi8>) -> tensor<1x1x8x4xi8>
  return %3 : tensor<1x1x8x4xi8>
}
