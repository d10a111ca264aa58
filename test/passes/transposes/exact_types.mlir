// RUN: tosa-py-opt %s --tosa-reduce-transposes | FileCheck %s
// RUN: tosa-py-opt %s --tosa-minimize-transposes | FileCheck %s

// Unlike a TOSA op, a quant cast needs the same dims on both sides, `?` included.
// CHECK-LABEL: @cast_whose_operand_would_lose_a_dynamic_dim
// CHECK: quant.qcast {{.*}} : tensor<{{3x\?|\?x3}}xf32>
!quantized = !quant.uniform<i8:f32, 1.0>
func.func @cast_whose_operand_would_lose_a_dynamic_dim(%x: tensor<2x3xf32>) -> tensor<?x3x!quantized> {
  %0 = tosa.transpose %x {perms = array<i32: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x?xf32>
  %1 = quant.qcast %0 : tensor<3x?xf32> to tensor<3x?x!quantized>
  %2 = tosa.transpose %1 {perms = array<i32: 1, 0>} : (tensor<3x?x!quantized>) -> tensor<?x3x!quantized>
  return %2 : tensor<?x3x!quantized>
}
