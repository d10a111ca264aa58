// What a region must remember when it joins another, or flips a second time.
// Equal dims keep every type right, so a mistake shows only in the numbers.

// RUN: tosa-py-opt %s --tosa-reduce-transposes -o %t && FileCheck %s < %t
// RUN: tosa-py-check %s %t --tolerance 0

// CHECK-LABEL: @reshape_keeps_its_order_after_a_flip
// CHECK: tosa.reshape {{.*}} -> tensor<1x2x2xf32>
// CHECK-NEXT: tosa.floor
// CHECK-NEXT: tosa.transpose {{.*}} array<i32: 0, 2, 1>
// CHECK-NEXT: return
func.func @reshape_keeps_its_order_after_a_flip(%x: tensor<2x2xf32>) -> tensor<1x2x2xf32> {
  %shape = tosa.const_shape {values = dense<[2, 2, 1]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %0 = tosa.reshape %x, %shape : (tensor<2x2xf32>, !tosa.shape<3>) -> tensor<2x2x1xf32>
  %1 = tosa.floor %0 : (tensor<2x2x1xf32>) -> tensor<2x2x1xf32>
  %2 = tosa.transpose %1 {perms = array<i32: 2, 0, 1>} : (tensor<2x2x1xf32>) -> tensor<1x2x2xf32>
  %3 = tosa.transpose %2 {perms = array<i32: 0, 2, 1>} : (tensor<1x2x2xf32>) -> tensor<1x2x2xf32>
  return %3 : tensor<1x2x2xf32>
}

// CHECK-LABEL: @reshape_on_the_shorter_branch
// CHECK-COUNT-2: tosa.transpose
func.func @reshape_on_the_shorter_branch(%x: tensor<1x2x2xf32>, %y: tensor<2x2xf32>) -> tensor<1x2x2xf32> {
  %shape = tosa.const_shape {values = dense<[1, 2, 2]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %0 = tosa.transpose %x {perms = array<i32: 0, 2, 1>} : (tensor<1x2x2xf32>) -> tensor<1x2x2xf32>
  %1 = tosa.abs %0 : (tensor<1x2x2xf32>) -> tensor<1x2x2xf32>
  %2 = tosa.tanh %1 : (tensor<1x2x2xf32>) -> tensor<1x2x2xf32>
  %3 = tosa.reshape %y, %shape : (tensor<2x2xf32>, !tosa.shape<3>) -> tensor<1x2x2xf32>
  %4 = tosa.add %2, %3 : (tensor<1x2x2xf32>, tensor<1x2x2xf32>) -> tensor<1x2x2xf32>
  %5 = tosa.transpose %4 {perms = array<i32: 0, 2, 1>} : (tensor<1x2x2xf32>) -> tensor<1x2x2xf32>
  return %5 : tensor<1x2x2xf32>
}

// CHECK-LABEL: @per_channel_rescale_on_the_shorter_branch
// CHECK-COUNT-2: tosa.transpose
func.func @per_channel_rescale_on_the_shorter_branch(%x: tensor<2x2xi8>) -> tensor<2x2xi8> {
  %multipliers = "tosa.const"() <{values = dense<[536870912, 1073741824]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %shifts = "tosa.const"() <{values = dense<31> : tensor<2xi8>}> : () -> tensor<2xi8>
  %zp = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.transpose %x {perms = array<i32: 1, 0>} : (tensor<2x2xi8>) -> tensor<2x2xi8>
  %1 = tosa.bitwise_not %0 : (tensor<2x2xi8>) -> tensor<2x2xi8>
  %2 = tosa.reverse %1 {axis = 0 : i32} : (tensor<2x2xi8>) -> tensor<2x2xi8>
  %3 = tosa.rescale %0, %multipliers, %shifts, %zp, %zp {per_channel = true, scale32 = true, input_unsigned = false, output_unsigned = false, rounding_mode = SINGLE_ROUND} : (tensor<2x2xi8>, tensor<2xi32>, tensor<2xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2x2xi8>
  %4 = tosa.bitwise_xor %2, %3 : (tensor<2x2xi8>, tensor<2x2xi8>) -> tensor<2x2xi8>
  %5 = tosa.transpose %4 {perms = array<i32: 1, 0>} : (tensor<2x2xi8>) -> tensor<2x2xi8>
  return %5 : tensor<2x2xi8>
}

// CHECK-LABEL: @flipped_region_joins_one_that_stays
// CHECK-NEXT: tosa.reverse %arg0 {axis = 0 : i32}
// CHECK-NEXT: tosa.abs
// CHECK-NEXT: tosa.reverse %{{.*}} {axis = 1 : i32}
// CHECK-NEXT: return
func.func @flipped_region_joins_one_that_stays(%x: tensor<2x2x2xf32>) -> tensor<2x2x2xf32> {
  %0 = tosa.reverse %x {axis = 0 : i32} : (tensor<2x2x2xf32>) -> tensor<2x2x2xf32>
  %1 = tosa.transpose %0 {perms = array<i32: 1, 2, 0>} : (tensor<2x2x2xf32>) -> tensor<2x2x2xf32>
  %2 = tosa.abs %1 : (tensor<2x2x2xf32>) -> tensor<2x2x2xf32>
  %3 = tosa.reverse %2 {axis = 0 : i32} : (tensor<2x2x2xf32>) -> tensor<2x2x2xf32>
  %4 = tosa.transpose %3 {perms = array<i32: 2, 0, 1>} : (tensor<2x2x2xf32>) -> tensor<2x2x2xf32>
  return %4 : tensor<2x2x2xf32>
}
