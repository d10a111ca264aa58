// The bindings have no class for array<f16>, and one way of asking for it aborts.
// RUN: not tosa-py-opt %s --tosa-minimize-transposes=permute-signature 2>&1 | FileCheck %s

// CHECK: .mlir:5:1: error: the MLIR bindings cannot read the element type of attribute 'my.note'
func.func @f(%x: tensor<2x3xf32> {my.note = array<f16: 1.0>}) -> tensor<3x2xf32> {
  %0 = tosa.transpose %x {perms = array<i32: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  return %0 : tensor<3x2xf32>
}
