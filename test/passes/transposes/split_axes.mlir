// RUN: tosa-py-opt %s --tosa-minimize-transposes -o %t && FileCheck %s < %t
// RUN: tosa-py-check %s %t

// CHECK-LABEL: @transposes_cancel_around_merged_axes
// CHECK-NOT: tosa.transpose
// CHECK: tosa.abs %arg0
// CHECK-NOT: tosa.transpose
// CHECK: tosa.add {{.*}} -> tensor<2x3x3xf32>
// CHECK-NOT: tosa.transpose
// CHECK: return
func.func @transposes_cancel_around_merged_axes(%x: tensor<2x3x3xf32>) -> tensor<2x3x3xf32> {
  %merged = tosa.const_shape {values = dense<[3, 6]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %split = tosa.const_shape {values = dense<[3, 3, 2]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %bias = "tosa.const"() <{values = dense<[[1., 2., 3., 4., 5., 6.]]> : tensor<1x6xf32>}> : () -> tensor<1x6xf32>
  %0 = tosa.transpose %x {perms = array<i32: 1, 2, 0>} : (tensor<2x3x3xf32>) -> tensor<3x3x2xf32>
  %1 = tosa.reshape %0, %merged : (tensor<3x3x2xf32>, !tosa.shape<2>) -> tensor<3x6xf32>
  %2 = tosa.abs %1 : (tensor<3x6xf32>) -> tensor<3x6xf32>
  %3 = tosa.add %bias, %2 : (tensor<1x6xf32>, tensor<3x6xf32>) -> tensor<3x6xf32>
  %4 = tosa.reshape %3, %split : (tensor<3x6xf32>, !tosa.shape<3>) -> tensor<3x3x2xf32>
  %5 = tosa.transpose %4 {perms = array<i32: 2, 0, 1>} : (tensor<3x3x2xf32>) -> tensor<2x3x3xf32>
  return %5 : tensor<2x3x3xf32>
}

// CHECK-LABEL: @merged_value_has_another_reader
// CHECK: tosa.abs {{.*}} -> tensor<6xf32>
func.func @merged_value_has_another_reader(%x: tensor<2x3xf32>) -> (tensor<2x3xf32>, tensor<6xf32>) {
  %merged = tosa.const_shape {values = dense<6> : tensor<1xindex>} : () -> !tosa.shape<1>
  %split = tosa.const_shape {values = dense<[3, 2]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.transpose %x {perms = array<i32: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %1 = tosa.reshape %0, %merged : (tensor<3x2xf32>, !tosa.shape<1>) -> tensor<6xf32>
  %2 = tosa.abs %1 : (tensor<6xf32>) -> tensor<6xf32>
  %3 = tosa.reshape %2, %split : (tensor<6xf32>, !tosa.shape<2>) -> tensor<3x2xf32>
  %4 = tosa.transpose %3 {perms = array<i32: 1, 0>} : (tensor<3x2xf32>) -> tensor<2x3xf32>
  return %4, %2 : tensor<2x3xf32>, tensor<6xf32>
}
