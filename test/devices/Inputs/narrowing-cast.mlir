func.func @main(%arg0: tensor<8xi16>) -> tensor<8xi8> {
  %0 = tosa.cast %arg0 : (tensor<8xi16>) -> tensor<8xi8>
  return %0 : tensor<8xi8>
}
