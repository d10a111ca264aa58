// PIPELINE: tosa-prepare{target=ethos-u85 strict=false}
func.func @main(%c: tensor<1xi1>, %x: tensor<2xi32>) -> tensor<2xi32> attributes {fuzz.on_grid} {
  %one = "tosa.const"() {values = dense<1> : tensor<1xi32>} : () -> tensor<1xi32>
  %0 = tosa.add %x, %one : (tensor<2xi32>, tensor<1xi32>) -> tensor<2xi32>
  %dead = tosa.abs %x : (tensor<2xi32>) -> tensor<2xi32>
  %1 = "tosa.cond_if"(%c, %0) ({
  ^bb0(%y: tensor<2xi32>):
    %again = "tosa.const"() {values = dense<1> : tensor<1xi32>} : () -> tensor<1xi32>
    %2 = tosa.sub %y, %again : (tensor<2xi32>, tensor<1xi32>) -> tensor<2xi32>
    tosa.yield %2 : tensor<2xi32>
  }, {
  ^bb0(%y: tensor<2xi32>):
    tosa.yield %y : tensor<2xi32>
  }) : (tensor<1xi1>, tensor<2xi32>) -> tensor<2xi32>
  return %1 : tensor<2xi32>
}
