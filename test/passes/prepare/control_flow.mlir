// The checker refuses a body that reads a value from outside it.
// RUN: tosa-py-opt %s --tosa-prepare="target=ethos-u85 strict=false" -o %t
// RUN: FileCheck %s < %t
// RUN: tosa-py-check %s %t
// RUN: tosa-py-opt %t --tosa-prepare="target=ethos-u85 strict=false" | diff - %t

// CHECK-LABEL: @bodies_keep_their_constants
// CHECK: tosa.cond_if
// CHECK: %[[ONE:.*]] = "tosa.const"
// CHECK: tosa.sub %{{.*}}, %[[ONE]]
// CHECK: tosa.cond_if
// CHECK: %[[INNER:.*]] = "tosa.const"
// CHECK: tosa.sub %{{.*}}, %[[INNER]]
func.func @bodies_keep_their_constants(%condition: tensor<1xi1>, %arg: tensor<1xi32>) -> tensor<1xi32> {
  %one = "tosa.const"() <{values = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
  %same = tosa.abs %one : (tensor<1xi32>) -> tensor<1xi32>
  %sum = tosa.add %arg, %same : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi32>
  %result = "tosa.cond_if"(%condition, %condition, %sum) ({
  ^bb0(%again: tensor<1xi1>, %x: tensor<1xi32>):
    %0 = "tosa.const"() <{values = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
    %1 = tosa.abs %0 : (tensor<1xi32>) -> tensor<1xi32>
    %2 = tosa.sub %x, %1 : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi32>
    %3 = tosa.clz %1 : (tensor<1xi32>) -> tensor<1xi32>
    %4 = tosa.add %2, %3 : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi32>
    %inner = "tosa.cond_if"(%again, %4) ({
    ^bb0(%y: tensor<1xi32>):
      %5 = "tosa.const"() <{values = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
      %6 = tosa.abs %5 : (tensor<1xi32>) -> tensor<1xi32>
      %7 = tosa.clz %6 : (tensor<1xi32>) -> tensor<1xi32>
      %8 = tosa.sub %y, %7 : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi32>
      tosa.yield %8 : tensor<1xi32>
    }, {
    ^bb0(%y: tensor<1xi32>):
      tosa.yield %y : tensor<1xi32>
    }) : (tensor<1xi1>, tensor<1xi32>) -> tensor<1xi32>
    tosa.yield %inner : tensor<1xi32>
  }, {
  ^bb0(%again: tensor<1xi1>, %x: tensor<1xi32>):
    tosa.yield %x : tensor<1xi32>
  }) : (tensor<1xi1>, tensor<1xi1>, tensor<1xi32>) -> tensor<1xi32>
  return %result : tensor<1xi32>
}
