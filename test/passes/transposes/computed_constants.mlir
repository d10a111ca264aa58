// A value computed from constants is computed again in each order that is read.

// RUN: tosa-py-opt %s --tosa-minimize-transposes -o %t && FileCheck %s < %t
// RUN: tosa-py-check %s %t --tolerance 0

// CHECK-LABEL: @chain_in_two_orders
// CHECK-COUNT-2: tosa.abs
// CHECK-COUNT-2: tosa.reverse
// CHECK-NEXT: return
func.func @chain_in_two_orders() -> (tensor<2x2xi32>, tensor<2x2xi32>) {
  %c = "tosa.const"() <{values = dense<[[0, -1], [2, -3]]> : tensor<2x2xi32>}> : () -> tensor<2x2xi32>
  %0 = tosa.abs %c : (tensor<2x2xi32>) -> tensor<2x2xi32>
  %1 = tosa.reverse %0 {axis = 0 : i32} : (tensor<2x2xi32>) -> tensor<2x2xi32>
  %2 = tosa.transpose %1 {perms = array<i32: 1, 0>} : (tensor<2x2xi32>) -> tensor<2x2xi32>
  return %1, %2 : tensor<2x2xi32>, tensor<2x2xi32>
}

// CHECK-LABEL: @argmax_of_a_constant
// CHECK-NEXT: tosa.const
// CHECK-NEXT: tosa.argmax %{{.*}} {axis = 1 : i32}
// CHECK-NEXT: return
func.func @argmax_of_a_constant() -> tensor<2x2xi32> {
  %c = "tosa.const"() <{values = dense<[[[5, 1], [2, 3]], [[4, 5], [0, 7]]]> : tensor<2x2x2xi8>}> : () -> tensor<2x2x2xi8>
  %0 = tosa.argmax %c {axis = 1 : i32} : (tensor<2x2x2xi8>) -> tensor<2x2xi32>
  %1 = tosa.transpose %0 {perms = array<i32: 1, 0>} : (tensor<2x2xi32>) -> tensor<2x2xi32>
  return %1 : tensor<2x2xi32>
}

// CHECK-LABEL: @original_that_only_a_copy_reads
// CHECK-NOT: tosa.transpose
func.func @original_that_only_a_copy_reads() -> (tensor<2x2xi32>, tensor<2x2xi32>) {
  %c = "tosa.const"() <{values = dense<[[0, -1], [2, -3]]> : tensor<2x2xi32>}> : () -> tensor<2x2xi32>
  %0 = tosa.abs %c : (tensor<2x2xi32>) -> tensor<2x2xi32>
  %1 = tosa.transpose %0 {perms = array<i32: 1, 0>} : (tensor<2x2xi32>) -> tensor<2x2xi32>
  %2 = tosa.reverse %1 {axis = 0 : i32} : (tensor<2x2xi32>) -> tensor<2x2xi32>
  %3 = tosa.transpose %2 {perms = array<i32: 1, 0>} : (tensor<2x2xi32>) -> tensor<2x2xi32>
  return %2, %3 : tensor<2x2xi32>, tensor<2x2xi32>
}
