// The allowance is for the whole module: the second function finds it spent.

// RUN: tosa-py-opt %s --tosa-minimize-transposes=max-constant-growth=16 | FileCheck %s
// RUN: tosa-py-opt %s -p 'builtin.module(func.func(tosa-minimize-transposes{max-constant-growth=16}))' | FileCheck %s

// CHECK-LABEL: @first
// CHECK-NEXT: tosa.const
// CHECK-NEXT: tosa.const
// CHECK-NEXT: return
func.func @first() -> (tensor<2x2xi32>, tensor<2x2xi32>) {
  %c = "tosa.const"() <{values = dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>}> : () -> tensor<2x2xi32>
  %0 = tosa.transpose %c {perms = array<i32: 1, 0>} : (tensor<2x2xi32>) -> tensor<2x2xi32>
  return %c, %0 : tensor<2x2xi32>, tensor<2x2xi32>
}

// CHECK-LABEL: @second
// CHECK-NEXT: tosa.const
// CHECK-NEXT: tosa.transpose
// CHECK-NEXT: return
func.func @second() -> (tensor<2x2xi32>, tensor<2x2xi32>) {
  %c = "tosa.const"() <{values = dense<[[5, 6], [7, 8]]> : tensor<2x2xi32>}> : () -> tensor<2x2xi32>
  %0 = tosa.transpose %c {perms = array<i32: 1, 0>} : (tensor<2x2xi32>) -> tensor<2x2xi32>
  return %c, %0 : tensor<2x2xi32>, tensor<2x2xi32>
}
