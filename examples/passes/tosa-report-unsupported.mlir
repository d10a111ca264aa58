// FLAGS: --tosa-report-unsupported="target=ethos-u85"
func.func @main(%arg: tensor<8xf32>) -> tensor<8xf32> {
  %0 = tosa.exp %arg : (tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}
