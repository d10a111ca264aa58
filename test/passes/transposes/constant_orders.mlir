// Constants that reach their readers through more than one step, or that others read too.

// RUN: tosa-py-opt %s --tosa-reduce-transposes -o %t && FileCheck %s < %t
// RUN: tosa-py-opt %s --tosa-minimize-transposes -o %t && FileCheck %s < %t

// CHECK-LABEL: @two_transposes_that_do_not_commute
// CHECK-NEXT{LITERAL}: dense<[[[0, 4], [1, 5]], [[2, 6], [3, 7]]]>
// CHECK-NEXT: return
func.func @two_transposes_that_do_not_commute() -> tensor<2x2x2xi32> {
  %c = "tosa.const"() <{values = dense<[[[0, 1], [2, 3]], [[4, 5], [6, 7]]]> : tensor<2x2x2xi32>}> : () -> tensor<2x2x2xi32>
  %0 = tosa.transpose %c {perms = array<i32: 1, 0, 2>} : (tensor<2x2x2xi32>) -> tensor<2x2x2xi32>
  %1 = tosa.transpose %0 {perms = array<i32: 0, 2, 1>} : (tensor<2x2x2xi32>) -> tensor<2x2x2xi32>
  return %1 : tensor<2x2x2xi32>
}

// The first transpose cannot fold, for its type has a `?`. It cancels, and the data stays as it is.
// CHECK-LABEL: @constant_behind_a_cancelled_transpose
// CHECK-NEXT{LITERAL}: dense<[[0, 1], [2, 3]]>
// CHECK-NEXT: tosa.abs
// CHECK-NEXT: return
func.func @constant_behind_a_cancelled_transpose() -> tensor<2x2xi32> {
  %c = "tosa.const"() <{values = dense<[[0, 1], [2, 3]]> : tensor<2x2xi32>}> : () -> tensor<2x2xi32>
  %0 = tosa.transpose %c {perms = array<i32: 1, 0>} : (tensor<2x2xi32>) -> tensor<?x2xi32>
  %1 = tosa.abs %0 : (tensor<?x2xi32>) -> tensor<2x2xi32>
  %2 = tosa.transpose %1 {perms = array<i32: 1, 0>} : (tensor<2x2xi32>) -> tensor<2x2xi32>
  return %2 : tensor<2x2xi32>
}

// CHECK-LABEL: @read_inside_and_outside_a_body
// CHECK-NEXT{LITERAL}: %0 = "tosa.const"() <{values = dense<[[0, 1], [2, 3]]>
// CHECK-NEXT{LITERAL}: %1 = "tosa.const"() <{values = dense<[[0, 2], [1, 3]]>
// CHECK-NEXT: scf.execute_region
// CHECK-NEXT: scf.yield %1
// CHECK: return %0, %2
func.func @read_inside_and_outside_a_body() -> (tensor<2x2xi32>, tensor<2x2xi32>) {
  %c = "tosa.const"() <{values = dense<[[0, 1], [2, 3]]> : tensor<2x2xi32>}> : () -> tensor<2x2xi32>
  %0 = scf.execute_region -> tensor<2x2xi32> {
    %1 = tosa.transpose %c {perms = array<i32: 1, 0>} : (tensor<2x2xi32>) -> tensor<2x2xi32>
    scf.yield %1 : tensor<2x2xi32>
  }
  return %c, %0 : tensor<2x2xi32>, tensor<2x2xi32>
}

// CHECK-LABEL: @quantized_dimension_under_a_rotation
// CHECK-NEXT: "tosa.const"() {{.*}} -> tensor<2x2x2x!quant.uniform<i8:f32:2,
// CHECK-NEXT: quant.dcast
// CHECK-NEXT: return
!weights = tensor<2x2x2x!quant.uniform<i8:f32:0, {1.0, 2.0}>>
func.func @quantized_dimension_under_a_rotation() -> tensor<2x2x2xf32> {
  %c = "tosa.const"() <{values = dense<[[[0, 1], [2, 3]], [[4, 5], [6, 7]]]> : tensor<2x2x2xi8>}> : () -> !weights
  %0 = quant.dcast %c : !weights to tensor<2x2x2xf32>
  %1 = tosa.transpose %0 {perms = array<i32: 1, 2, 0>} : (tensor<2x2x2xf32>) -> tensor<2x2x2xf32>
  return %1 : tensor<2x2x2xf32>
}

// CHECK-LABEL: @read_by_a_flipped_op_of_a_body_and_outside
// CHECK-NEXT{LITERAL}: %0 = "tosa.const"() <{values = dense<[[0, 1], [2, 3]]>
// CHECK-NEXT{LITERAL}: %1 = "tosa.const"() <{values = dense<[[0, 2], [1, 3]]>
// CHECK-NEXT: scf.execute_region
// CHECK-NEXT: tosa.abs %1
// CHECK: return %0, %2
func.func @read_by_a_flipped_op_of_a_body_and_outside() -> (tensor<2x2xi32>, tensor<2x2xi32>) {
  %c = "tosa.const"() <{values = dense<[[0, 1], [2, 3]]> : tensor<2x2xi32>}> : () -> tensor<2x2xi32>
  %0 = scf.execute_region -> tensor<2x2xi32> {
    %1 = tosa.abs %c : (tensor<2x2xi32>) -> tensor<2x2xi32>
    %2 = tosa.transpose %1 {perms = array<i32: 1, 0>} : (tensor<2x2xi32>) -> tensor<2x2xi32>
    scf.yield %2 : tensor<2x2xi32>
  }
  return %c, %0 : tensor<2x2xi32>, tensor<2x2xi32>
}
