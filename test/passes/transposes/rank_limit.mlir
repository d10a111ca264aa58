// RUN: tosa-py-opt %s --tosa-minimize-transposes -o %t && FileCheck %s < %t
// RUN: tosa-py-check %s %t --tolerance 0

// One transpose could do the work of both, but only at rank 8.
// CHECK-LABEL: @two_transposes_that_would_merge_at_rank_8
// CHECK-NOT: tensor<2x2x2x2x2x2x2x
func.func @two_transposes_that_would_merge_at_rank_8(%x: tensor<2x2x2x2x16xf32>) -> tensor<16x2x2x2x2xf32> {
  %shape = tosa.const_shape {values = dense<[16, 2, 2, 2, 2]> : tensor<5xindex>} : () -> !tosa.shape<5>
  %0 = tosa.transpose %x {perms = array<i32: 3, 2, 1, 0, 4>} : (tensor<2x2x2x2x16xf32>) -> tensor<2x2x2x2x16xf32>
  %1 = tosa.abs %0 : (tensor<2x2x2x2x16xf32>) -> tensor<2x2x2x2x16xf32>
  %2 = tosa.reshape %1, %shape : (tensor<2x2x2x2x16xf32>, !tosa.shape<5>) -> tensor<16x2x2x2x2xf32>
  %3 = tosa.transpose %2 {perms = array<i32: 0, 4, 3, 2, 1>} : (tensor<16x2x2x2x2xf32>) -> tensor<16x2x2x2x2xf32>
  return %3 : tensor<16x2x2x2x2xf32>
}
