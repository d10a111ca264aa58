// FLAGS: --tosa-sink-constants
func.func @main(%condition: tensor<i1>, %arg: tensor<2xi32>) -> tensor<2xi32> {
  %one = "tosa.const"() <{values = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
  %0 = "tosa.cond_if"(%condition, %arg) ({
  ^bb0(%x: tensor<2xi32>):
    %1 = tosa.add %x, %one : (tensor<2xi32>, tensor<1xi32>) -> tensor<2xi32>
    tosa.yield %1 : tensor<2xi32>
  }, {
  ^bb0(%x: tensor<2xi32>):
    tosa.yield %x : tensor<2xi32>
  }) : (tensor<i1>, tensor<2xi32>) -> tensor<2xi32>
  return %0 : tensor<2xi32>
}
