// RUN: tosa-py-opt %s --tosa-minimize-transposes=target=ethos-u55 -o %t && FileCheck %s < %t
// RUN: tosa-py-check %s %t
// RUN: tosa-py-opt %s --tosa-minimize-transposes | FileCheck %s --check-prefix=BYTES

// %x has the bytes of %y, but its transpose fills only 3 of a block's 16 channels.
// CHECK-LABEL: @narrow_last_axis_costs_more
// CHECK: tosa.transpose %arg1
// BYTES-LABEL: @narrow_last_axis_costs_more
// BYTES: tosa.transpose %arg0
func.func @narrow_last_axis_costs_more(%x: tensor<3x512xi8>, %y: tensor<512x3xi8>) -> tensor<512x1xi32> {
  %0 = tosa.transpose %x {perms = array<i32: 1, 0>} : (tensor<3x512xi8>) -> tensor<512x3xi8>
  %1 = tosa.cast %0 : (tensor<512x3xi8>) -> tensor<512x3xi32>
  %2 = tosa.cast %y : (tensor<512x3xi8>) -> tensor<512x3xi32>
  %3 = tosa.add %1, %2 : (tensor<512x3xi32>, tensor<512x3xi32>) -> tensor<512x3xi32>
  %4 = tosa.reduce_max %3 {axis = 1 : i32} : (tensor<512x3xi32>) -> tensor<512x1xi32>
  return %4 : tensor<512x1xi32>
}

// CHECK-LABEL: @sum_stays_on_the_last_axis
// CHECK: tosa.transpose {{.*}} -> tensor<32x16xi8>
// CHECK: tosa.reduce_sum {{.*}}axis = 1
// BYTES-LABEL: @sum_stays_on_the_last_axis
// BYTES-NOT: tosa.transpose
// BYTES: tosa.reduce_sum {{.*}}axis = 0
func.func @sum_stays_on_the_last_axis(%x: tensor<16x32xi8>) -> tensor<32x1xi32> {
  %0 = tosa.cast %x : (tensor<16x32xi8>) -> tensor<16x32xi32>
  %1 = tosa.transpose %0 {perms = array<i32: 1, 0>} : (tensor<16x32xi32>) -> tensor<32x16xi32>
  %2 = tosa.reduce_sum %1 {axis = 1 : i32} : (tensor<32x16xi32>) -> tensor<32x1xi32>
  return %2 : tensor<32x1xi32>
}
