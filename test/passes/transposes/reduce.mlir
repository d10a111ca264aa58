// RUN: tosa-py-opt %s --tosa-reduce-transposes -o %t && FileCheck %s < %t
// RUN: tosa-py-check %s %t --tolerance 0

// CHECK-LABEL: @source_stays_for_its_other_users
// CHECK-NEXT: %[[MOVED:.*]] = tosa.transpose %arg0
// CHECK-NEXT: %[[ABS:.*]] = tosa.abs %arg0
// CHECK-NEXT: return %[[ABS]], %[[MOVED]]
func.func @source_stays_for_its_other_users(%x: tensor<2x3xf32>) -> (tensor<2x3xf32>, tensor<3x2xf32>) {
  %0 = tosa.transpose %x {perms = array<i32: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %1 = tosa.abs %0 : (tensor<3x2xf32>) -> tensor<3x2xf32>
  %2 = tosa.transpose %1 {perms = array<i32: 1, 0>} : (tensor<3x2xf32>) -> tensor<2x3xf32>
  return %2, %0 : tensor<2x3xf32>, tensor<3x2xf32>
}

// CHECK-LABEL: @computation_is_never_kept_in_both_layouts
// CHECK-NEXT: tosa.transpose
// CHECK-NEXT: tosa.abs
// CHECK-NEXT: tosa.transpose
func.func @computation_is_never_kept_in_both_layouts(%x: tensor<2x3xf32>) -> (tensor<2x3xf32>, tensor<3x2xf32>) {
  %0 = tosa.transpose %x {perms = array<i32: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %1 = tosa.abs %0 : (tensor<3x2xf32>) -> tensor<3x2xf32>
  %2 = tosa.transpose %1 {perms = array<i32: 1, 0>} : (tensor<3x2xf32>) -> tensor<2x3xf32>
  return %2, %1 : tensor<2x3xf32>, tensor<3x2xf32>
}

// CHECK-LABEL: @reshape_takes_the_permutation
// CHECK-NEXT: %[[SHAPE:.*]] = tosa.const_shape {{.*}}[1, 2, 4]
// CHECK-NEXT: %[[BIAS:.*]] = tosa.reshape %arg1, %[[SHAPE]]
// CHECK-NEXT: tosa.add %arg0, %[[BIAS]]
// CHECK-NEXT: return
func.func @reshape_takes_the_permutation(%x: tensor<3x2x4xf32>, %bias: tensor<2x4xf32>) -> tensor<3x2x4xf32> {
  %shape = tosa.const_shape {values = dense<[2, 4, 1]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %0 = tosa.reshape %bias, %shape : (tensor<2x4xf32>, !tosa.shape<3>) -> tensor<2x4x1xf32>
  %1 = tosa.transpose %x {perms = array<i32: 1, 2, 0>} : (tensor<3x2x4xf32>) -> tensor<2x4x3xf32>
  %2 = tosa.add %1, %0 : (tensor<2x4x3xf32>, tensor<2x4x1xf32>) -> tensor<2x4x3xf32>
  %3 = tosa.transpose %2 {perms = array<i32: 2, 0, 1>} : (tensor<2x4x3xf32>) -> tensor<3x2x4xf32>
  return %3 : tensor<3x2x4xf32>
}

// The types would match, but the data moves.
// CHECK-LABEL: @reshape_whose_equal_dims_swap
// CHECK: tosa.reshape
// CHECK-NEXT: tosa.transpose
func.func @reshape_whose_equal_dims_swap(%x: tensor<3x1x3xf32>) -> tensor<3x3xf32> {
  %shape = tosa.const_shape {values = dense<[3, 3]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.reshape %x, %shape : (tensor<3x1x3xf32>, !tosa.shape<2>) -> tensor<3x3xf32>
  %1 = tosa.transpose %0 {perms = array<i32: 1, 0>} : (tensor<3x3xf32>) -> tensor<3x3xf32>
  return %1 : tensor<3x3xf32>
}

// CHECK-LABEL: @pooling_into_a_reshape
// CHECK: %[[SUM:.*]] = tosa.reduce_sum %arg0 {axis = 1 : i32}
// CHECK-NEXT: tosa.reshape %[[SUM]]
func.func @pooling_into_a_reshape(%x: tensor<1x5x4xf32>) -> tensor<1x4xf32> {
  %shape = tosa.const_shape {values = dense<[1, 4]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.transpose %x {perms = array<i32: 0, 2, 1>} : (tensor<1x5x4xf32>) -> tensor<1x4x5xf32>
  %1 = tosa.reduce_sum %0 {axis = 2 : i32} : (tensor<1x4x5xf32>) -> tensor<1x4x1xf32>
  %2 = tosa.reshape %1, %shape : (tensor<1x4x1xf32>, !tosa.shape<2>) -> tensor<1x4xf32>
  return %2 : tensor<1x4xf32>
}

// CHECK-LABEL: @use_by_a_reshape_that_needs_the_order
// CHECK: tosa.transpose %arg0
// CHECK-NEXT: tosa.abs
func.func @use_by_a_reshape_that_needs_the_order(%x: tensor<4x4xf32>) -> tensor<1x4x4xf32> {
  %shape = tosa.const_shape {values = dense<[1, 4, 4]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %0 = tosa.transpose %x {perms = array<i32: 1, 0>} : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %1 = tosa.abs %0 : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %2 = tosa.reshape %1, %shape : (tensor<4x4xf32>, !tosa.shape<3>) -> tensor<1x4x4xf32>
  return %2 : tensor<1x4x4xf32>
}

// CHECK-LABEL: @transposes_that_do_not_cancel_are_not_merged
// CHECK-NEXT: tosa.transpose
// CHECK-NEXT: tosa.transpose
func.func @transposes_that_do_not_cancel_are_not_merged(%x: tensor<2x2x2xf32>) -> tensor<2x2x2xf32> {
  %0 = tosa.transpose %x {perms = array<i32: 1, 2, 0>} : (tensor<2x2x2xf32>) -> tensor<2x2x2xf32>
  %1 = tosa.transpose %0 {perms = array<i32: 1, 2, 0>} : (tensor<2x2x2xf32>) -> tensor<2x2x2xf32>
  return %1 : tensor<2x2x2xf32>
}

// CHECK-LABEL: @one_flip_enables_the_next
// CHECK-NEXT{LITERAL}: dense<[[[0, 2], [4, 6]], [[1, 3], [5, 7]]]>
// CHECK-NEXT: tosa.abs
// CHECK-NEXT: tosa.reverse {{.*}} {axis = 2 : i32}
// CHECK-NEXT: return
func.func @one_flip_enables_the_next() -> tensor<2x2x2xi32> {
  %0 = "tosa.const"() <{values = dense<[[[0, 1], [2, 3]], [[4, 5], [6, 7]]]> : tensor<2x2x2xi32>}> : () -> tensor<2x2x2xi32>
  %1 = tosa.abs %0 : (tensor<2x2x2xi32>) -> tensor<2x2x2xi32>
  %2 = tosa.transpose %1 {perms = array<i32: 1, 2, 0>} : (tensor<2x2x2xi32>) -> tensor<2x2x2xi32>
  %3 = tosa.reverse %2 {axis = 0 : i32} : (tensor<2x2x2xi32>) -> tensor<2x2x2xi32>
  %4 = tosa.transpose %3 {perms = array<i32: 1, 2, 0>} : (tensor<2x2x2xi32>) -> tensor<2x2x2xi32>
  return %4 : tensor<2x2x2xi32>
}

// CHECK-LABEL: @value_meets_its_own_transpose
// CHECK-COUNT-3: tosa.transpose
func.func @value_meets_its_own_transpose(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %0 = tosa.transpose %x {perms = array<i32: 1, 0>} : (tensor<3x3xf32>) -> tensor<3x3xf32>
  %1 = tosa.abs %0 : (tensor<3x3xf32>) -> tensor<3x3xf32>
  %2 = tosa.transpose %1 {perms = array<i32: 1, 0>} : (tensor<3x3xf32>) -> tensor<3x3xf32>
  %3 = tosa.sub %1, %2 : (tensor<3x3xf32>, tensor<3x3xf32>) -> tensor<3x3xf32>
  %4 = tosa.transpose %3 {perms = array<i32: 1, 0>} : (tensor<3x3xf32>) -> tensor<3x3xf32>
  return %4 : tensor<3x3xf32>
}

// CHECK-LABEL: @replacement_would_have_another_type
// CHECK-NEXT: tosa.transpose
// CHECK-NEXT: tosa.abs
// CHECK-NEXT: tosa.transpose
func.func @replacement_would_have_another_type(%x: tensor<2x3xf32>) -> tensor<?x3xf32> {
  %0 = tosa.transpose %x {perms = array<i32: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %1 = tosa.abs %0 : (tensor<3x2xf32>) -> tensor<3x2xf32>
  %2 = tosa.transpose %1 {perms = array<i32: 1, 0>} : (tensor<3x2xf32>) -> tensor<?x3xf32>
  return %2 : tensor<?x3xf32>
}
