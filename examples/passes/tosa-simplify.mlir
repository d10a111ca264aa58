// FLAGS: --tosa-simplify
func.func @main(%x: tensor<1x4x2xf32>) -> tensor<1x4x2xf32> {
  %indices = "tosa.const"() <{values = dense<[[3, 2, 1, 0]]> : tensor<1x4xi32>}> : () -> tensor<1x4xi32>
  %one = "tosa.const"() <{values = dense<1.0> : tensor<1x1x1xf32>}> : () -> tensor<1x1x1xf32>
  %two = tosa.add %one, %one : (tensor<1x1x1xf32>, tensor<1x1x1xf32>) -> tensor<1x1x1xf32>
  %flipped = tosa.gather %x, %indices : (tensor<1x4x2xf32>, tensor<1x4xi32>) -> tensor<1x4x2xf32>
  %y = tosa.pow %flipped, %two : (tensor<1x4x2xf32>, tensor<1x1x1xf32>) -> tensor<1x4x2xf32>
  return %y : tensor<1x4x2xf32>
}
