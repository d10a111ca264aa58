// RUN: tosa-py-opt %s --tosa-tune=target=ethos-u85 -o %t && FileCheck %s --check-prefixes=CHECK,U85 < %t
// RUN: tosa-py-check %s %t
// RUN: tosa-py-opt %s --tosa-tune=target=ethos-u55 -o %t && FileCheck %s --check-prefixes=CHECK,U55 < %t
// RUN: tosa-py-check %s %t

// CHECK-LABEL: @large_patches_become_channels
// CHECK: tosa.conv2d {{.*}}stride = array<i64: 1, 1>{{.*}} (tensor<1x3x3x32xi8>, tensor<3x1x1x32xi8>
func.func @large_patches_become_channels(%x: tensor<1x12x12x2xi8>) -> tensor<1x3x3x3xi32> {
  %w = "tosa.const"() <{values = dense<3> : tensor<3x4x4x2xi8>}> : () -> tensor<3x4x4x2xi8>
  %b = "tosa.const"() <{values = dense<[1, 2, 3]> : tensor<3xi32>}> : () -> tensor<3xi32>
  %z = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.conv2d %x, %w, %b, %z, %z {acc_type = i32, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 4, 4>, dilation = array<i64: 1, 1>} : (tensor<1x12x12x2xi8>, tensor<3x4x4x2xi8>, tensor<3xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x3x3x3xi32>
  return %0 : tensor<1x3x3x3xi32>
}

// CHECK-LABEL: @a_stride_of_three_is_fast
// CHECK: tosa.conv2d %arg0, {{.*}}stride = array<i64: 3, 3>
func.func @a_stride_of_three_is_fast(%x: tensor<1x12x12x2xi8>) -> tensor<1x4x4x3xi32> {
  %w = "tosa.const"() <{values = dense<3> : tensor<3x3x3x2xi8>}> : () -> tensor<3x3x3x2xi8>
  %b = "tosa.const"() <{values = dense<[1, 2, 3]> : tensor<3xi32>}> : () -> tensor<3xi32>
  %z = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.conv2d %x, %w, %b, %z, %z {acc_type = i32, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 3, 3>, dilation = array<i64: 1, 1>} : (tensor<1x12x12x2xi8>, tensor<3x3x3x2xi8>, tensor<3xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x4x4x3xi32>
  return %0 : tensor<1x4x4x3xi32>
}

// CHECK-LABEL: @the_rows_of_a_maximum_become_channels
// CHECK: tosa.reduce_max {{.*}}axis = 1 {{.*}} (tensor<1x7x18xi8>) -> tensor<1x1x18xi8>
func.func @the_rows_of_a_maximum_become_channels(%x: tensor<2x9x7xi8>) -> tensor<2x9x1xi8> {
  %0 = tosa.reduce_max %x {axis = 2 : i32} : (tensor<2x9x7xi8>) -> tensor<2x9x1xi8>
  return %0 : tensor<2x9x1xi8>
}

// CHECK-LABEL: @one_row_is_not_worth_a_transpose
// CHECK-NEXT: tosa.reduce_max %arg0
func.func @one_row_is_not_worth_a_transpose(%x: tensor<1x70xi8>) -> tensor<1x1xi8> {
  %0 = tosa.reduce_max %x {axis = 1 : i32} : (tensor<1x70xi8>) -> tensor<1x1xi8>
  return %0 : tensor<1x1xi8>
}

// CHECK-LABEL: @a_slice_merges_the_axes_that_it_leaves_whole
// CHECK: tosa.slice {{.*}} (tensor<3x24xi8>, {{.*}} -> tensor<3x8xi8>
func.func @a_slice_merges_the_axes_that_it_leaves_whole(%x: tensor<3x3x2x4xi8>) -> tensor<3x1x2x4xi8> {
  %at = tosa.const_shape {values = dense<[0, 1, 0, 0]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %size = tosa.const_shape {values = dense<[3, 1, 2, 4]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %0 = tosa.slice %x, %at, %size : (tensor<3x3x2x4xi8>, !tosa.shape<4>, !tosa.shape<4>) -> tensor<3x1x2x4xi8>
  return %0 : tensor<3x1x2x4xi8>
}

// CHECK-LABEL: @an_add_swaps_to_three_channels_if_the_device_has_fast_memory
// U85: tosa.add {{.*}} -> tensor<1x3x256xi32>
// U55-NOT: tosa.add
// CHECK: tosa.transpose {{.*}} -> tensor<1x256x3xi8>
func.func @an_add_swaps_to_three_channels_if_the_device_has_fast_memory(%x: tensor<1x3x16x16xi8>) -> tensor<1x16x16x3xi8> {
  %0 = tosa.transpose %x {perms = array<i32: 0, 2, 3, 1>} : (tensor<1x3x16x16xi8>) -> tensor<1x16x16x3xi8>
  return %0 : tensor<1x16x16x3xi8>
}

// CHECK-LABEL: @a_second_reshape_reads_the_first
// U55: %[[FIRST:.*]] = tosa.reshape {{.*}} -> tensor<4x6xi8>
// U55: tosa.reshape %[[FIRST]], {{.*}} -> tensor<3x8xi8>
func.func @a_second_reshape_reads_the_first(%x: tensor<2x12xi8>) -> (tensor<4x6xi8>, tensor<3x8xi8>) {
  %a = tosa.const_shape {values = dense<[4, 6]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %b = tosa.const_shape {values = dense<[3, 8]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.clamp %x {min_val = 0 : i8, max_val = 99 : i8} : (tensor<2x12xi8>) -> tensor<2x12xi8>
  %1 = tosa.reshape %0, %a : (tensor<2x12xi8>, !tosa.shape<2>) -> tensor<4x6xi8>
  %2 = tosa.reshape %0, %b : (tensor<2x12xi8>, !tosa.shape<2>) -> tensor<3x8xi8>
  return %1, %2 : tensor<4x6xi8>, tensor<3x8xi8>
}
