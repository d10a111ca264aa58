// RUN: tosa-py-opt %s --tosa-strip-qdq | FileCheck %s --check-prefixes=CHECK,NPU
// RUN: tosa-py-opt %s --tosa-strip-qdq="policy=16bit" | FileCheck %s --check-prefixes=CHECK,WIDE
// RUN: tosa-py-opt %s --tosa-strip-qdq="policy=all" -o %t
// RUN: FileCheck %s --check-prefixes=CHECK,ALL < %t
// RUN: tosa-py-check %s %t --atol 0.05
// RUN: not tosa-py-opt %s --tosa-strip-qdq="policy=8bit" 2>&1 | FileCheck %s --check-prefix=BAD
// BAD: takes one of npu, 16bit, all

!f = tensor<4xf32>
!q8 = tensor<4x!quant.uniform<i8:f32, 0.015625>>
!q16 = tensor<4x!quant.uniform<i16:f32, 0.0001>>

// CHECK-LABEL: @sixteen_bits(
// CHECK-NEXT: tosa.clamp %arg0
// CHECK-NEXT: return
func.func @sixteen_bits(%x: !f) -> !f {
  %q = quant.qcast %x : !f to !q16
  %d = quant.dcast %q : !q16 to !f
  return %d : !f
}

// CHECK-LABEL: @eight_bits(
// NPU-NEXT: tosa.clamp %arg0
// WIDE-NEXT: quant.qcast %arg0
// ALL-NEXT: tosa.clamp %arg0
func.func @eight_bits(%x: !f) -> !f {
  %q = quant.qcast %x : !f to !q8
  %d = quant.dcast %q : !q8 to !f
  return %d : !f
}

// CHECK-LABEL: @eight_bits_before_add(
// NPU-NEXT: quant.qcast %arg0
// WIDE-NEXT: quant.qcast %arg0
// ALL-NEXT: tosa.clamp %arg0
func.func @eight_bits_before_add(%x: !f) -> !f {
  %q = quant.qcast %x : !f to !q8
  %d = quant.dcast %q : !q8 to !f
  %r = tosa.add %d, %x : (!f, !f) -> !f
  return %r : !f
}

// CHECK-LABEL: @constant(
// CHECK-NEXT: tosa.const
// CHECK-NEXT: quant.qcast
// CHECK-NEXT: quant.dcast
func.func @constant() -> !f {
  %c = "tosa.const"() <{values = dense<[0.1, 0.2, 0.3, 0.4]> : !f}> : () -> !f
  %q = quant.qcast %c : !f to !q16
  %d = quant.dcast %q : !q16 to !f
  return %d : !f
}

// CHECK-LABEL: @result(
// CHECK-NEXT: %[[Q:.*]] = quant.qcast
// CHECK-NEXT: %[[D:.*]] = quant.dcast
// CHECK-NEXT: return %[[Q]], %[[D]]
func.func @result(%x: !f) -> (!q16, !f) {
  %q = quant.qcast %x : !f to !q16
  %d = quant.dcast %q : !q16 to !f
  return %q, %d : !q16, !f
}
