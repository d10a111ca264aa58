// RUN: tosa-py-opt %s --tosa-simplify | FileCheck %s

// CHECK-LABEL: @idle_move(
// CHECK-NEXT: return %arg0
func.func @idle_move(%arg0: tensor<3x3x1xf32>) -> tensor<3x3x1xf32> {
  %0 = tosa.reverse %arg0 {axis = 2 : i32} : (tensor<3x3x1xf32>) -> tensor<3x3x1xf32>
  return %0 : tensor<3x3x1xf32>
}

// CHECK-LABEL: @idle_move_not_if_axis_is_longer_than_one(
// CHECK: %[[V0:.*]] = tosa.reverse %arg0{{.*}} -> tensor<3x3x3xf32>
// CHECK-NEXT: return %[[V0]]
func.func @idle_move_not_if_axis_is_longer_than_one(%arg0: tensor<3x3x3xf32>) -> tensor<3x3x3xf32> {
  %0 = tosa.reverse %arg0 {axis = 2 : i32} : (tensor<3x3x3xf32>) -> tensor<3x3x3xf32>
  return %0 : tensor<3x3x3xf32>
}

// CHECK-LABEL: @merge_reshapes(
// CHECK: %[[V0:.*]] = tosa.reshape %arg0{{.*}} -> tensor<2x12xf32>
// CHECK-NEXT: return %[[V0]]
func.func @merge_reshapes(%arg0: tensor<2x3x4xf32>) -> tensor<2x12xf32> {
  %0 = tosa.const_shape  {values = dense<[6, 4]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %1 = tosa.reshape %arg0, %0 : (tensor<2x3x4xf32>, !tosa.shape<2>) -> tensor<6x4xf32>
  %2 = tosa.const_shape  {values = dense<[2, 12]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %3 = tosa.reshape %1, %2 : (tensor<6x4xf32>, !tosa.shape<2>) -> tensor<2x12xf32>
  return %3 : tensor<2x12xf32>
}

// CHECK-LABEL: @merge_reshapes_not_if_transpose_between(
// CHECK: %[[V0:.*]] = tosa.reshape %arg0{{.*}} -> tensor<6x4xf32>
// CHECK-NEXT: %[[V1:.*]] = tosa.transpose %[[V0]]{{.*}} -> tensor<4x6xf32>
// CHECK: %[[V2:.*]] = tosa.reshape %[[V1]]{{.*}} -> tensor<2x12xf32>
// CHECK-NEXT: return %[[V2]]
func.func @merge_reshapes_not_if_transpose_between(%arg0: tensor<2x3x4xf32>) -> tensor<2x12xf32> {
  %0 = tosa.const_shape  {values = dense<[6, 4]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %1 = tosa.reshape %arg0, %0 : (tensor<2x3x4xf32>, !tosa.shape<2>) -> tensor<6x4xf32>
  %2 = tosa.transpose %1 {perms = array<i32: 1, 0>} : (tensor<6x4xf32>) -> tensor<4x6xf32>
  %3 = tosa.const_shape  {values = dense<[2, 12]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %4 = tosa.reshape %2, %3 : (tensor<4x6xf32>, !tosa.shape<2>) -> tensor<2x12xf32>
  return %4 : tensor<2x12xf32>
}

// CHECK-LABEL: @merge_transposes(
// CHECK: %[[V0:.*]] = tosa.transpose %arg0{{.*}} -> tensor<3x3x3xf32>
// CHECK-NEXT: return %[[V0]]
func.func @merge_transposes(%arg0: tensor<3x3x3xf32>) -> tensor<3x3x3xf32> {
  %0 = tosa.transpose %arg0 {perms = array<i32: 1, 2, 0>} : (tensor<3x3x3xf32>) -> tensor<3x3x3xf32>
  %1 = tosa.transpose %0 {perms = array<i32: 0, 2, 1>} : (tensor<3x3x3xf32>) -> tensor<3x3x3xf32>
  return %1 : tensor<3x3x3xf32>
}

// CHECK-LABEL: @merge_transposes_not_if_inner_has_other_readers(
// CHECK: %[[V0:.*]] = tosa.transpose %arg0{{.*}} -> tensor<3x3x3xf32>
// CHECK-NEXT: %[[V1:.*]] = tosa.transpose %[[V0]]{{.*}} -> tensor<3x3x3xf32>
// CHECK-NEXT: %[[V2:.*]] = tosa.add %[[V1]]{{.*}} -> tensor<3x3x3xf32>
// CHECK-NEXT: return %[[V2]]
func.func @merge_transposes_not_if_inner_has_other_readers(%arg0: tensor<3x3x3xf32>) -> tensor<3x3x3xf32> {
  %0 = tosa.transpose %arg0 {perms = array<i32: 1, 2, 0>} : (tensor<3x3x3xf32>) -> tensor<3x3x3xf32>
  %1 = tosa.transpose %0 {perms = array<i32: 0, 2, 1>} : (tensor<3x3x3xf32>) -> tensor<3x3x3xf32>
  %2 = tosa.add %1, %0 : (tensor<3x3x3xf32>, tensor<3x3x3xf32>) -> tensor<3x3x3xf32>
  return %2 : tensor<3x3x3xf32>
}

// CHECK-LABEL: @cancel_reverses(
// CHECK-NEXT: return %arg0
func.func @cancel_reverses(%arg0: tensor<4x4x4xf32>) -> tensor<4x4x4xf32> {
  %0 = tosa.reverse %arg0 {axis = 1 : i32} : (tensor<4x4x4xf32>) -> tensor<4x4x4xf32>
  %1 = tosa.reverse %0 {axis = 1 : i32} : (tensor<4x4x4xf32>) -> tensor<4x4x4xf32>
  return %1 : tensor<4x4x4xf32>
}

// CHECK-LABEL: @cancel_reverses_not_if_other_axis(
// CHECK: %[[V0:.*]] = tosa.reverse %arg0{{.*}} -> tensor<4x4x4xf32>
// CHECK-NEXT: %[[V1:.*]] = tosa.reverse %[[V0]]{{.*}} -> tensor<4x4x4xf32>
// CHECK-NEXT: return %[[V1]]
func.func @cancel_reverses_not_if_other_axis(%arg0: tensor<4x4x4xf32>) -> tensor<4x4x4xf32> {
  %0 = tosa.reverse %arg0 {axis = 0 : i32} : (tensor<4x4x4xf32>) -> tensor<4x4x4xf32>
  %1 = tosa.reverse %0 {axis = 1 : i32} : (tensor<4x4x4xf32>) -> tensor<4x4x4xf32>
  return %1 : tensor<4x4x4xf32>
}

// CHECK-LABEL: @merge_tiles(
// CHECK: %[[V0:.*]] = tosa.tile %arg0{{.*}} -> tensor<12x9xf32>
// CHECK-NEXT: return %[[V0]]
func.func @merge_tiles(%arg0: tensor<3x3xf32>) -> tensor<12x9xf32> {
  %0 = tosa.const_shape  {values = dense<[2, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %1 = tosa.tile %arg0, %0 : (tensor<3x3xf32>, !tosa.shape<2>) -> tensor<6x3xf32>
  %2 = tosa.const_shape  {values = dense<[2, 3]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %3 = tosa.tile %1, %2 : (tensor<6x3xf32>, !tosa.shape<2>) -> tensor<12x9xf32>
  return %3 : tensor<12x9xf32>
}

// CHECK-LABEL: @merge_tiles_not_if_slice_between(
// CHECK: %[[V0:.*]] = tosa.tile %arg0{{.*}} -> tensor<6x3xf32>
// CHECK: %[[V1:.*]] = tosa.slice %[[V0]]{{.*}} -> tensor<4x3xf32>
// CHECK: %[[V2:.*]] = tosa.tile %[[V1]]{{.*}} -> tensor<8x9xf32>
// CHECK-NEXT: return %[[V2]]
func.func @merge_tiles_not_if_slice_between(%arg0: tensor<3x3xf32>) -> tensor<8x9xf32> {
  %0 = tosa.const_shape  {values = dense<[2, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %1 = tosa.tile %arg0, %0 : (tensor<3x3xf32>, !tosa.shape<2>) -> tensor<6x3xf32>
  %2 = tosa.const_shape  {values = dense<[1, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %3 = tosa.const_shape  {values = dense<[4, 3]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %4 = tosa.slice %1, %2, %3 : (tensor<6x3xf32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<4x3xf32>
  %5 = tosa.const_shape  {values = dense<[2, 3]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %6 = tosa.tile %4, %5 : (tensor<4x3xf32>, !tosa.shape<2>) -> tensor<8x9xf32>
  return %6 : tensor<8x9xf32>
}

// CHECK-LABEL: @merge_slices(
// CHECK: %[[V0:.*]] = tosa.slice %arg0{{.*}} -> tensor<1x2x2xf32>
// CHECK: %[[V1:.*]] = tosa.reshape %[[V0]]{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: return %[[V1]]
func.func @merge_slices(%arg0: tensor<3x5x6xf32>) -> tensor<2x2xf32> {
  %0 = tosa.const_shape  {values = dense<[1, 1, 2]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %1 = tosa.const_shape  {values = dense<[1, 4, 3]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %2 = tosa.slice %arg0, %0, %1 : (tensor<3x5x6xf32>, !tosa.shape<3>, !tosa.shape<3>) -> tensor<1x4x3xf32>
  %3 = tosa.const_shape  {values = dense<[4, 3]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %4 = tosa.reshape %2, %3 : (tensor<1x4x3xf32>, !tosa.shape<2>) -> tensor<4x3xf32>
  %5 = tosa.const_shape  {values = dense<1> : tensor<2xindex>} : () -> !tosa.shape<2>
  %6 = tosa.const_shape  {values = dense<2> : tensor<2xindex>} : () -> !tosa.shape<2>
  %7 = tosa.slice %4, %5, %6 : (tensor<4x3xf32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x2xf32>
  return %7 : tensor<2x2xf32>
}

// CHECK-LABEL: @merge_slices_not_if_reshape_regroups(
// CHECK: %[[V0:.*]] = tosa.slice %arg0{{.*}} -> tensor<1x4x3xf32>
// CHECK: %[[V1:.*]] = tosa.reshape %[[V0]]{{.*}} -> tensor<3x4xf32>
// CHECK: %[[V2:.*]] = tosa.slice %[[V1]]{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: return %[[V2]]
func.func @merge_slices_not_if_reshape_regroups(%arg0: tensor<3x5x6xf32>) -> tensor<2x2xf32> {
  %0 = tosa.const_shape  {values = dense<[1, 1, 2]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %1 = tosa.const_shape  {values = dense<[1, 4, 3]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %2 = tosa.slice %arg0, %0, %1 : (tensor<3x5x6xf32>, !tosa.shape<3>, !tosa.shape<3>) -> tensor<1x4x3xf32>
  %3 = tosa.const_shape  {values = dense<[3, 4]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %4 = tosa.reshape %2, %3 : (tensor<1x4x3xf32>, !tosa.shape<2>) -> tensor<3x4xf32>
  %5 = tosa.const_shape  {values = dense<1> : tensor<2xindex>} : () -> !tosa.shape<2>
  %6 = tosa.const_shape  {values = dense<2> : tensor<2xindex>} : () -> !tosa.shape<2>
  %7 = tosa.slice %4, %5, %6 : (tensor<3x4xf32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x2xf32>
  return %7 : tensor<2x2xf32>
}

// CHECK-LABEL: @merge_pads(
// CHECK: %[[V0:.*]] = tosa.pad %arg0{{.*}} -> tensor<6x8xf32>
// CHECK-NEXT: return %[[V0]]
func.func @merge_pads(%arg0: tensor<4x4xf32>) -> tensor<6x8xf32> {
  %0 = tosa.const_shape  {values = dense<[1, 0, 0, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %1 = "tosa.const"() <{values = dense<1.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %2 = tosa.pad %arg0, %0, %1 : (tensor<4x4xf32>, !tosa.shape<4>, tensor<1xf32>) -> tensor<5x6xf32>
  %3 = tosa.const_shape  {values = dense<[0, 1, 1, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %4 = tosa.pad %2, %3, %1 : (tensor<5x6xf32>, !tosa.shape<4>, tensor<1xf32>) -> tensor<6x8xf32>
  return %4 : tensor<6x8xf32>
}

// CHECK-LABEL: @merge_pads_not_if_other_fill(
// CHECK: %[[V0:.*]] = tosa.pad %arg0{{.*}} -> tensor<5x6xf32>
// CHECK: %[[V1:.*]] = tosa.pad %[[V0]]{{.*}} -> tensor<6x8xf32>
// CHECK-NEXT: return %[[V1]]
func.func @merge_pads_not_if_other_fill(%arg0: tensor<4x4xf32>) -> tensor<6x8xf32> {
  %0 = tosa.const_shape  {values = dense<[1, 0, 0, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %1 = "tosa.const"() <{values = dense<1.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %2 = tosa.pad %arg0, %0, %1 : (tensor<4x4xf32>, !tosa.shape<4>, tensor<1xf32>) -> tensor<5x6xf32>
  %3 = tosa.const_shape  {values = dense<[0, 1, 1, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %4 = "tosa.const"() <{values = dense<2.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %5 = tosa.pad %2, %3, %4 : (tensor<5x6xf32>, !tosa.shape<4>, tensor<1xf32>) -> tensor<6x8xf32>
  return %5 : tensor<6x8xf32>
}

// CHECK-LABEL: @slice_of_pad(
// CHECK: %[[V0:.*]] = tosa.slice %arg0{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: return %[[V0]]
func.func @slice_of_pad(%arg0: tensor<4x4xf32>) -> tensor<2x2xf32> {
  %0 = tosa.const_shape  {values = dense<[2, 0, 0, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %1 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %2 = tosa.pad %arg0, %0, %1 : (tensor<4x4xf32>, !tosa.shape<4>, tensor<1xf32>) -> tensor<6x6xf32>
  %3 = tosa.const_shape  {values = dense<[2, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %4 = tosa.const_shape  {values = dense<2> : tensor<2xindex>} : () -> !tosa.shape<2>
  %5 = tosa.slice %2, %3, %4 : (tensor<6x6xf32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x2xf32>
  return %5 : tensor<2x2xf32>
}

// CHECK-LABEL: @slice_of_pad_not_if_holds_padding(
// CHECK: %[[V0:.*]] = tosa.pad %arg0{{.*}} -> tensor<6x6xf32>
// CHECK: %[[V1:.*]] = tosa.slice %[[V0]]{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: return %[[V1]]
func.func @slice_of_pad_not_if_holds_padding(%arg0: tensor<4x4xf32>) -> tensor<2x2xf32> {
  %0 = tosa.const_shape  {values = dense<[2, 0, 0, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %1 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %2 = tosa.pad %arg0, %0, %1 : (tensor<4x4xf32>, !tosa.shape<4>, tensor<1xf32>) -> tensor<6x6xf32>
  %3 = tosa.const_shape  {values = dense<1> : tensor<2xindex>} : () -> !tosa.shape<2>
  %4 = tosa.const_shape  {values = dense<2> : tensor<2xindex>} : () -> !tosa.shape<2>
  %5 = tosa.slice %2, %3, %4 : (tensor<6x6xf32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x2xf32>
  return %5 : tensor<2x2xf32>
}

// CHECK-LABEL: @fuse_pad(
// CHECK: %[[V0:.*]] = tosa.clamp %arg0{{.*}} -> tensor<4x4x4x4xf32>
// CHECK-NEXT: %[[V1:.*]] = tosa.max_pool2d %[[V0]]{{.*}} -> tensor<4x4x4x4xf32>
// CHECK-NEXT: return %[[V1]]
func.func @fuse_pad(%arg0: tensor<4x4x4x4xf32>) -> tensor<4x4x4x4xf32> {
  %0 = tosa.clamp %arg0 {max_val = 3.000000e+00 : f32, min_val = 0.000000e+00 : f32} : (tensor<4x4x4x4xf32>) -> tensor<4x4x4x4xf32>
  %1 = tosa.const_shape  {values = dense<[0, 0, 1, 0, 0, 1, 0, 0]> : tensor<8xindex>} : () -> !tosa.shape<8>
  %2 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %3 = tosa.pad %0, %1, %2 : (tensor<4x4x4x4xf32>, !tosa.shape<8>, tensor<1xf32>) -> tensor<4x5x5x4xf32>
  %4 = tosa.max_pool2d %3 {kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<4x5x5x4xf32>) -> tensor<4x4x4x4xf32>
  return %4 : tensor<4x4x4x4xf32>
}

// CHECK-LABEL: @fuse_pad_not_if_fill_would_count(
// CHECK: %[[V0:.*]] = tosa.clamp %arg0{{.*}} -> tensor<4x4x4x4xf32>
// CHECK: %[[V1:.*]] = tosa.pad %[[V0]]{{.*}} -> tensor<4x5x5x4xf32>
// CHECK-NEXT: %[[V2:.*]] = tosa.max_pool2d %[[V1]]{{.*}} -> tensor<4x4x4x4xf32>
// CHECK-NEXT: return %[[V2]]
func.func @fuse_pad_not_if_fill_would_count(%arg0: tensor<4x4x4x4xf32>) -> tensor<4x4x4x4xf32> {
  %0 = tosa.clamp %arg0 {max_val = 3.000000e+00 : f32, min_val = -1.000000e+00 : f32} : (tensor<4x4x4x4xf32>) -> tensor<4x4x4x4xf32>
  %1 = tosa.const_shape  {values = dense<[0, 0, 1, 0, 0, 1, 0, 0]> : tensor<8xindex>} : () -> !tosa.shape<8>
  %2 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %3 = tosa.pad %0, %1, %2 : (tensor<4x4x4x4xf32>, !tosa.shape<8>, tensor<1xf32>) -> tensor<4x5x5x4xf32>
  %4 = tosa.max_pool2d %3 {kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<4x5x5x4xf32>) -> tensor<4x4x4x4xf32>
  return %4 : tensor<4x4x4x4xf32>
}

// CHECK-LABEL: @merge_concats(
// CHECK: %[[V0:.*]] = tosa.concat %arg0{{.*}} -> tensor<9x3xf32>
// CHECK-NEXT: return %[[V0]]
func.func @merge_concats(%arg0: tensor<3x3xf32>, %arg1: tensor<3x3xf32>, %arg2: tensor<3x3xf32>) -> tensor<9x3xf32> {
  %0 = tosa.concat %arg0, %arg1 {axis = 0 : i32} : (tensor<3x3xf32>, tensor<3x3xf32>) -> tensor<6x3xf32>
  %1 = tosa.concat %0, %arg2 {axis = 0 : i32} : (tensor<6x3xf32>, tensor<3x3xf32>) -> tensor<9x3xf32>
  return %1 : tensor<9x3xf32>
}

// CHECK-LABEL: @merge_concats_not_if_other_axis(
// CHECK: %[[V0:.*]] = tosa.concat %arg0{{.*}} -> tensor<3x6xf32>
// CHECK-NEXT: %[[V1:.*]] = tosa.concat %[[V0]]{{.*}} -> tensor<4x6xf32>
// CHECK-NEXT: return %[[V1]]
func.func @merge_concats_not_if_other_axis(%arg0: tensor<3x3xf32>, %arg1: tensor<3x3xf32>, %arg2: tensor<3x3xf32>, %arg3: tensor<1x6xf32>) -> tensor<4x6xf32> {
  %0 = tosa.concat %arg0, %arg1 {axis = 1 : i32} : (tensor<3x3xf32>, tensor<3x3xf32>) -> tensor<3x6xf32>
  %1 = tosa.concat %0, %arg3 {axis = 0 : i32} : (tensor<3x6xf32>, tensor<1x6xf32>) -> tensor<4x6xf32>
  return %1 : tensor<4x6xf32>
}

// CHECK-LABEL: @slice_of_concat(
// CHECK: %[[V0:.*]] = tosa.concat %arg1{{.*}} -> tensor<2x6xf32>
// CHECK-NEXT: return %[[V0]]
func.func @slice_of_concat(%arg0: tensor<2x3xf32>, %arg1: tensor<2x3xf32>, %arg2: tensor<2x3xf32>) -> tensor<2x6xf32> {
  %0 = tosa.concat %arg0, %arg1, %arg2 {axis = 1 : i32} : (tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x9xf32>
  %1 = tosa.const_shape  {values = dense<[0, 3]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %2 = tosa.const_shape  {values = dense<[2, 6]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %3 = tosa.slice %0, %1, %2 : (tensor<2x9xf32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x6xf32>
  return %3 : tensor<2x6xf32>
}

// CHECK-LABEL: @slice_of_concat_not_if_cuts_two_parts(
// CHECK: %[[V0:.*]] = tosa.concat %arg0{{.*}} -> tensor<2x9xf32>
// CHECK: %[[V1:.*]] = tosa.slice %[[V0]]{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: return %[[V1]]
func.func @slice_of_concat_not_if_cuts_two_parts(%arg0: tensor<2x3xf32>, %arg1: tensor<2x3xf32>, %arg2: tensor<2x3xf32>) -> tensor<2x2xf32> {
  %0 = tosa.concat %arg0, %arg1, %arg2 {axis = 1 : i32} : (tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x9xf32>
  %1 = tosa.const_shape  {values = dense<[0, 2]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %2 = tosa.const_shape  {values = dense<2> : tensor<2xindex>} : () -> !tosa.shape<2>
  %3 = tosa.slice %0, %1, %2 : (tensor<2x9xf32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x2xf32>
  return %3 : tensor<2x2xf32>
}

// CHECK-LABEL: @concat_of_slices(
// CHECK: %[[V0:.*]] = tosa.slice %arg0{{.*}} -> tensor<2x5xf32>
// CHECK-NEXT: return %[[V0]]
func.func @concat_of_slices(%arg0: tensor<2x7xf32>) -> tensor<2x5xf32> {
  %0 = tosa.const_shape  {values = dense<[0, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %1 = tosa.const_shape  {values = dense<2> : tensor<2xindex>} : () -> !tosa.shape<2>
  %2 = tosa.slice %arg0, %0, %1 : (tensor<2x7xf32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x2xf32>
  %3 = tosa.const_shape  {values = dense<[0, 3]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %4 = tosa.const_shape  {values = dense<[2, 3]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %5 = tosa.slice %arg0, %3, %4 : (tensor<2x7xf32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x3xf32>
  %6 = tosa.concat %2, %5 {axis = 1 : i32} : (tensor<2x2xf32>, tensor<2x3xf32>) -> tensor<2x5xf32>
  return %6 : tensor<2x5xf32>
}

// CHECK-LABEL: @concat_of_slices_not_if_gap_between(
// CHECK: %[[V0:.*]] = tosa.slice %arg0{{.*}} -> tensor<2x2xf32>
// CHECK: %[[V1:.*]] = tosa.slice %arg0{{.*}} -> tensor<2x3xf32>
// CHECK-NEXT: %[[V2:.*]] = tosa.concat %[[V0]]{{.*}} -> tensor<2x5xf32>
// CHECK-NEXT: return %[[V2]]
func.func @concat_of_slices_not_if_gap_between(%arg0: tensor<2x7xf32>) -> tensor<2x5xf32> {
  %0 = tosa.const_shape  {values = dense<[0, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %1 = tosa.const_shape  {values = dense<2> : tensor<2xindex>} : () -> !tosa.shape<2>
  %2 = tosa.slice %arg0, %0, %1 : (tensor<2x7xf32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x2xf32>
  %3 = tosa.const_shape  {values = dense<[0, 4]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %4 = tosa.const_shape  {values = dense<[2, 3]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %5 = tosa.slice %arg0, %3, %4 : (tensor<2x7xf32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x3xf32>
  %6 = tosa.concat %2, %5 {axis = 1 : i32} : (tensor<2x2xf32>, tensor<2x3xf32>) -> tensor<2x5xf32>
  return %6 : tensor<2x5xf32>
}

// The sum turns -0 into 0, and the reciprocal would show it.
// CHECK-LABEL: @sum_of_one_zero(
// CHECK-NEXT: %[[SUM:.+]] = tosa.reduce_sum %arg0
// CHECK-NEXT: %[[INVERSE:.+]] = tosa.reciprocal %[[SUM]]
// CHECK-NEXT: return %[[INVERSE]], %arg1
func.func @sum_of_one_zero(%x: tensor<4x1xf32>, %y: tensor<4x1xf32>) -> (tensor<4x1xf32>, tensor<4x1xf32>) {
  %0 = tosa.reduce_sum %x {axis = 1 : i32} : (tensor<4x1xf32>) -> tensor<4x1xf32>
  %1 = tosa.reciprocal %0 : (tensor<4x1xf32>) -> tensor<4x1xf32>
  %2 = tosa.reduce_sum %y {axis = 1 : i32} : (tensor<4x1xf32>) -> tensor<4x1xf32>
  return %1, %2 : tensor<4x1xf32>, tensor<4x1xf32>
}

// CHECK-LABEL: @tiles_of_an_open_size_stay
// CHECK-COUNT-2: tosa.tile
func.func @tiles_of_an_open_size_stay(%x: tensor<?x4xf32>) -> tensor<12x4xf32> {
  %twice = tosa.const_shape {values = dense<[2, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.tile %x, %twice : (tensor<?x4xf32>, !tosa.shape<2>) -> tensor<?x4xf32>
  %1 = tosa.tile %0, %twice : (tensor<?x4xf32>, !tosa.shape<2>) -> tensor<12x4xf32>
  return %1 : tensor<12x4xf32>
}
