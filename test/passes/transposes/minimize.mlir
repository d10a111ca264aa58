// RUN: tosa-py-opt %s --tosa-minimize-transposes -o %t && FileCheck %s < %t
// RUN: tosa-py-check %s %t --tolerance 0
// RUN: tosa-py-opt %t --tosa-minimize-transposes | diff - %t

// CHECK-LABEL: @two_merge_into_one
// CHECK-NOT: tosa.transpose {{.*}}1, 0, 2>
// CHECK: tosa.transpose {{.*}} {perms = array<i32: 1, 2, 0>}
// CHECK-NOT: tosa.transpose
// CHECK: return
func.func @two_merge_into_one(%x: tensor<3x3x3xf32>) -> tensor<3x3x3xf32> {
  %0 = tosa.transpose %x {perms = array<i32: 1, 0, 2>} : (tensor<3x3x3xf32>) -> tensor<3x3x3xf32>
  %1 = tosa.abs %0 : (tensor<3x3x3xf32>) -> tensor<3x3x3xf32>
  %2 = tosa.transpose %1 {perms = array<i32: 0, 2, 1>} : (tensor<3x3x3xf32>) -> tensor<3x3x3xf32>
  return %2 : tensor<3x3x3xf32>
}

// CHECK-LABEL: @sinks_below_a_reduction
// CHECK-NEXT: %[[MAX:.*]] = tosa.reduce_max %arg0 {axis = 0 : i32}
// CHECK-NEXT: tosa.transpose %[[MAX]] {{.*}} -> tensor<4x1x3xf32>
func.func @sinks_below_a_reduction(%x: tensor<2x3x4xf32>) -> tensor<4x1x3xf32> {
  %0 = tosa.transpose %x {perms = array<i32: 2, 0, 1>} : (tensor<2x3x4xf32>) -> tensor<4x2x3xf32>
  %1 = tosa.reduce_max %0 {axis = 1 : i32} : (tensor<4x2x3xf32>) -> tensor<4x1x3xf32>
  return %1 : tensor<4x1x3xf32>
}

// CHECK-LABEL: @rises_to_the_narrow_side_of_a_cast
// CHECK-NEXT: tosa.transpose %arg0 {{.*}} -> tensor<3x2xi8>
// CHECK-NEXT: tosa.cast
func.func @rises_to_the_narrow_side_of_a_cast(%x: tensor<2x3xi8>) -> tensor<3x2xf32> {
  %0 = tosa.cast %x : (tensor<2x3xi8>) -> tensor<2x3xf32>
  %1 = tosa.transpose %0 {perms = array<i32: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}

// CHECK-LABEL: @stays_where_moving_gains_nothing
// CHECK-NEXT: tosa.transpose %arg0 {my.note,
// CHECK-NEXT: tosa.abs
func.func @stays_where_moving_gains_nothing(%x: tensor<2x3xf32>) -> tensor<3x2xf32> {
  %0 = tosa.transpose %x {my.note, perms = array<i32: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %1 = tosa.abs %0 : (tensor<3x2xf32>) -> tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}

// CHECK-LABEL: @unit_dims_move_by_reshape
// CHECK-NEXT: tosa.const_shape {{.*}}[-1, 1, 3]
// CHECK-NEXT: tosa.reshape %arg0
// CHECK-NEXT: return
func.func @unit_dims_move_by_reshape(%x: tensor<?x3x1xf32>) -> tensor<?x1x3xf32> {
  %0 = tosa.transpose %x {perms = array<i32: 0, 2, 1>} : (tensor<?x3x1xf32>) -> tensor<?x1x3xf32>
  return %0 : tensor<?x1x3xf32>
}

// No reshape can name two dynamic dims.
// CHECK-LABEL: @unit_dims_among_two_dynamic_ones
// CHECK-NEXT: tosa.transpose
func.func @unit_dims_among_two_dynamic_ones(%x: tensor<?x?x1xf32>) -> tensor<?x1x?xf32> {
  %0 = tosa.transpose %x {perms = array<i32: 0, 2, 1>} : (tensor<?x?x1xf32>) -> tensor<?x1x?xf32>
  return %0 : tensor<?x1x?xf32>
}

// CHECK-LABEL: @cancels_across_merged_axes
// CHECK-NOT: tosa.transpose
// CHECK: tosa.reshape %arg0{{.*}} -> tensor<?x6x4xf32>
// CHECK-NEXT: return
func.func @cancels_across_merged_axes(%x: tensor<?x2x3x4xf32>) -> tensor<?x6x4xf32> {
  %shape = tosa.const_shape {values = dense<[-1, 4, 6]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %0 = tosa.transpose %x {perms = array<i32: 0, 3, 1, 2>} : (tensor<?x2x3x4xf32>) -> tensor<?x4x2x3xf32>
  %1 = tosa.reshape %0, %shape : (tensor<?x4x2x3xf32>, !tosa.shape<3>) -> tensor<?x4x6xf32>
  %2 = tosa.transpose %1 {perms = array<i32: 0, 2, 1>} : (tensor<?x4x6xf32>) -> tensor<?x6x4xf32>
  return %2 : tensor<?x6x4xf32>
}

// CHECK-LABEL: @reshape_whose_sizes_do_not_divide
// CHECK: tosa.transpose
// CHECK-NEXT: tosa.reshape
// CHECK-NEXT: tosa.transpose
func.func @reshape_whose_sizes_do_not_divide(%x: tensor<2x3xf32>) -> tensor<3x2xf32> {
  %shape = tosa.const_shape {values = dense<[2, 3]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.transpose %x {perms = array<i32: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %1 = tosa.reshape %0, %shape : (tensor<3x2xf32>, !tosa.shape<2>) -> tensor<2x3xf32>
  %2 = tosa.transpose %1 {perms = array<i32: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  return %2 : tensor<3x2xf32>
}

// CHECK-LABEL: @one_transpose_serves_all_readers
// CHECK-NEXT: %[[MOVED:.*]] = tosa.transpose %arg0
// CHECK-NEXT: tosa.abs %[[MOVED]]
// CHECK-NEXT: tosa.floor %[[MOVED]]
// CHECK-NEXT: return
func.func @one_transpose_serves_all_readers(%x: tensor<2x3xf32>) -> (tensor<3x2xf32>, tensor<3x2xf32>) {
  %0 = tosa.abs %x : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %1 = tosa.floor %x : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %2 = tosa.transpose %0 {perms = array<i32: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %3 = tosa.transpose %1 {perms = array<i32: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  return %2, %3 : tensor<3x2xf32>, tensor<3x2xf32>
}

// CHECK-LABEL: @argmax_renumbers_the_axes_after_its_own
// CHECK-NEXT: %[[INDEX:.*]] = tosa.argmax %arg0 {axis = 0 : i32}
// CHECK-NEXT: tosa.transpose %[[INDEX]] {perms = array<i32: 1, 0>}
func.func @argmax_renumbers_the_axes_after_its_own(%x: tensor<3x3x3xf32>) -> tensor<3x3xi32> {
  %0 = tosa.transpose %x {perms = array<i32: 2, 0, 1>} : (tensor<3x3x3xf32>) -> tensor<3x3x3xf32>
  %1 = tosa.argmax %0 {axis = 1 : i32} : (tensor<3x3x3xf32>) -> tensor<3x3xi32>
  return %1 : tensor<3x3xi32>
}

// CHECK-LABEL: @into_a_constant_through_reshape_and_dequantization
// CHECK-NEXT{LITERAL}: dense<[[1, 4], [2, 5], [3, 6]]> : tensor<3x2xi8>
// CHECK-NEXT: tensor<1x2xf32>
// CHECK-NOT: tosa.transpose
// CHECK: return
func.func @into_a_constant_through_reshape_and_dequantization() -> tensor<3x2xf32> {
  %weights = "tosa.const"() <{values = dense<[1, 2, 3, 4, 5, 6]> : tensor<6xi8>}> : () -> tensor<6xi8>
  %scales = "tosa.const"() <{values = dense<[[0.5], [0.25]]> : tensor<2x1xf32>}> : () -> tensor<2x1xf32>
  %shift = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %shape = tosa.const_shape {values = dense<[2, 3]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.reshape %weights, %shape : (tensor<6xi8>, !tosa.shape<2>) -> tensor<2x3xi8>
  %1 = tosa.cast %0 : (tensor<2x3xi8>) -> tensor<2x3xf32>
  %2 = tosa.mul %1, %scales, %shift : (tensor<2x3xf32>, tensor<2x1xf32>, tensor<1xi8>) -> tensor<2x3xf32>
  %3 = tosa.transpose %2 {perms = array<i32: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  return %3 : tensor<3x2xf32>
}

// At ? = 1 the dynamic side is smaller, and at ? = 100 far larger.
// CHECK-LABEL: @static_bytes_are_not_traded_for_dynamic_ones
// CHECK-NEXT: tosa.transpose %arg0
// CHECK-NEXT: tosa.transpose %arg1
func.func @static_bytes_are_not_traded_for_dynamic_ones(%x: tensor<1x2x3xf32>, %y: tensor<1x2x3xf32>, %z: tensor<?x1x1xf32>) -> tensor<?x3x2xf32> {
  %0 = tosa.transpose %x {perms = array<i32: 0, 2, 1>} : (tensor<1x2x3xf32>) -> tensor<1x3x2xf32>
  %1 = tosa.transpose %y {perms = array<i32: 0, 2, 1>} : (tensor<1x2x3xf32>) -> tensor<1x3x2xf32>
  %2 = tosa.add %0, %z : (tensor<1x3x2xf32>, tensor<?x1x1xf32>) -> tensor<?x3x2xf32>
  %3 = tosa.add %1, %2 : (tensor<1x3x2xf32>, tensor<?x3x2xf32>) -> tensor<?x3x2xf32>
  return %3 : tensor<?x3x2xf32>
}

// CHECK-LABEL: @identity_to_unranked
// CHECK-NEXT: tosa.identity %arg0 : (tensor<2x3xf32>) -> tensor<*xf32>
func.func @identity_to_unranked(%x: tensor<2x3xf32>) -> tensor<*xf32> {
  %0 = tosa.transpose %x {perms = array<i32: 0, 1>} : (tensor<2x3xf32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}

// With each ? counted as 1 the f32 side would seem smaller; really its ? is 64 times the other.
// CHECK-LABEL: @a_reshape_multiplies_a_dynamic_dim
// CHECK: tosa.transpose {{.*}}xi8>
// CHECK: tosa.cast
// CHECK-NEXT: return
func.func @a_reshape_multiplies_a_dynamic_dim(%x: tensor<?x64x2xi8>) -> tensor<2x?xf32> {
  %shape = tosa.const_shape {values = dense<[2, -1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.transpose %x {perms = array<i32: 2, 0, 1>} : (tensor<?x64x2xi8>) -> tensor<2x?x64xi8>
  %1 = tosa.reshape %0, %shape : (tensor<2x?x64xi8>, !tosa.shape<2>) -> tensor<2x?xi8>
  %2 = tosa.cast %1 : (tensor<2x?xi8>) -> tensor<2x?xf32>
  return %2 : tensor<2x?xf32>
}

// CHECK-LABEL: @merges_across_a_vague_type
// CHECK-NEXT: tosa.transpose %arg0 {perms = array<i32: 2, 0, 1>}
// CHECK-NEXT: return
func.func @merges_across_a_vague_type(%x: tensor<2x3x4xf32>) -> tensor<4x2x3xf32> {
  %0 = tosa.transpose %x {perms = array<i32: 1, 2, 0>} : (tensor<2x3x4xf32>) -> tensor<?x4x2xf32>
  %1 = tosa.transpose %0 {perms = array<i32: 1, 2, 0>} : (tensor<?x4x2xf32>) -> tensor<4x2x3xf32>
  return %1 : tensor<4x2x3xf32>
}
