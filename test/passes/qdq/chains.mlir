// Pairs in plain TOSA ops. test_strip.py has every spelling.
// RUN: tosa-py-opt %s --tosa-strip-qdq="policy=all" --remarks-filter=strip --verify-diagnostics -o %t
// RUN: FileCheck %s < %t
// RUN: tosa-py-check %s %t --atol 0.07

!f = tensor<8xf32>
!h = tensor<8xf16>
!i = tensor<8xi8>
!w = tensor<8xi32>
!c = tensor<1xf32>
!shift = tensor<1xi8>

// CHECK-LABEL: @f32_q_with_f16_dq(
// CHECK-SAME: -> tensor<8xf16>
// CHECK-NEXT: %[[C:.*]] = tosa.clamp %arg0 {max_val = 1.587500e+01 : f32, min_val = -1.600000e+01 : f32}
// CHECK-NEXT: %[[H:.*]] = tosa.cast %[[C]] : (tensor<8xf32>) -> tensor<8xf16>
// CHECK-NEXT: return %[[H]]
func.func @f32_q_with_f16_dq(%x: !f) -> !h {
  %shift = "tosa.const"() <{values = dense<0> : !shift}> : () -> !shift
  %inverse = "tosa.const"() <{values = dense<8.0> : !c}> : () -> !c
  %scale = "tosa.const"() <{values = dense<0.125> : !h}> : () -> !h
  %0 = tosa.mul %x, %inverse, %shift : (!f, !c, !shift) -> !f
  %1 = tosa.cast %0 : (!f) -> !i
  %2 = tosa.cast %1 : (!i) -> !h
  %3 = tosa.mul %2, %scale, %shift : (!h, !h, !shift) -> !h
  return %3 : !h
}

// The nearest f16 to 0.1 is 2e-4 away.
// CHECK-LABEL: @f16_dq_with_rounded_scale(
// CHECK: -> tensor<8xi8>
func.func @f16_dq_with_rounded_scale(%x: !f) -> !h {
  %shift = "tosa.const"() <{values = dense<0> : !shift}> : () -> !shift
  %inverse = "tosa.const"() <{values = dense<10.0> : !c}> : () -> !c
  %scale = "tosa.const"() <{values = dense<0.1> : !h}> : () -> !h
  %0 = tosa.mul %x, %inverse, %shift : (!f, !c, !shift) -> !f
  // expected-remark@+1 {{disagree on the scale}}
  %1 = tosa.cast %0 : (!f) -> !i
  %2 = tosa.cast %1 : (!i) -> !h
  %3 = tosa.mul %2, %scale, %shift : (!h, !h, !shift) -> !h
  return %3 : !h
}

// CHECK-LABEL: @other_zero_point(
// CHECK: -> tensor<8xi8>
func.func @other_zero_point(%x: !f) -> !f {
  %shift = "tosa.const"() <{values = dense<0> : !shift}> : () -> !shift
  %inverse = "tosa.const"() <{values = dense<8.0> : !c}> : () -> !c
  %scale = "tosa.const"() <{values = dense<0.125> : !c}> : () -> !c
  %0 = tosa.mul %x, %inverse, %shift : (!f, !c, !shift) -> !f
  // expected-remark@+1 {{disagree on the zero point}}
  %1 = tosa.cast %0 : (!f) -> !i
  %2 = tosa.cast %1 : (!i) -> !f
  %3 = tosa.sub %2, %inverse : (!f, !c) -> !f
  %4 = tosa.mul %3, %scale, %shift : (!f, !c, !shift) -> !f
  return %4 : !f
}

// As torch-mlir writes an unsigned Q: the cast saturates at 127.
// CHECK-LABEL: @clamp_past_the_storage(
// CHECK: -> tensor<8xi8>
func.func @clamp_past_the_storage(%x: !f) -> !f {
  %shift = "tosa.const"() <{values = dense<0> : !shift}> : () -> !shift
  %inverse = "tosa.const"() <{values = dense<128.0> : !c}> : () -> !c
  %scale = "tosa.const"() <{values = dense<0.0078125> : !c}> : () -> !c
  %0 = tosa.mul %x, %inverse, %shift : (!f, !c, !shift) -> !f
  %1 = tosa.clamp %0 {min_val = 0.0 : f32, max_val = 255.0 : f32} : (!f) -> !f
  // expected-remark@+1 {{not a quantize: it clips to [0, 255], which is no range of i8}}
  %2 = tosa.cast %1 : (!f) -> !i
  %3 = tosa.cast %2 : (!i) -> !f
  %4 = tosa.mul %3, %scale, %shift : (!f, !c, !shift) -> !f
  return %4 : !f
}

// CHECK-LABEL: @inner_value_returned(
// CHECK: -> tensor<8xi8>
// CHECK: tosa.mul
func.func @inner_value_returned(%x: !f) -> (!f, !f) {
  %shift = "tosa.const"() <{values = dense<0> : !shift}> : () -> !shift
  %inverse = "tosa.const"() <{values = dense<8.0> : !c}> : () -> !c
  %scale = "tosa.const"() <{values = dense<0.125> : !c}> : () -> !c
  %0 = tosa.mul %x, %inverse, %shift : (!f, !c, !shift) -> !f
  // expected-remark@+1 {{a value inside it is used elsewhere}}
  %1 = tosa.cast %0 : (!f) -> !i
  %2 = tosa.cast %1 : (!i) -> !f
  %3 = tosa.mul %2, %scale, %shift : (!f, !c, !shift) -> !f
  return %2, %3 : !f, !f
}

// The pair goes, and the scale that it shares with the weights stays.
// CHECK-LABEL: @one_weight_under_two_dqs(
// CHECK: %[[S:.*]] = "tosa.const"{{.*}}1.250000e-01
// CHECK: %[[W:.*]] = "tosa.const"{{.*}}tensor<8xi8>
// CHECK-NEXT: %[[A:.*]] = tosa.cast %[[W]]
// CHECK-NEXT: tosa.mul %[[A]], %[[S]]
// CHECK-NEXT: %[[B:.*]] = tosa.cast %[[W]]
// CHECK-NEXT: tosa.mul %[[B]]
// CHECK-NEXT: tosa.clamp %arg0
// CHECK-NEXT: return
func.func @one_weight_under_two_dqs(%x: !f) -> (!f, !f, !f) {
  %shift = "tosa.const"() <{values = dense<0> : !shift}> : () -> !shift
  %inverse = "tosa.const"() <{values = dense<8.0> : !c}> : () -> !c
  %scale = "tosa.const"() <{values = dense<0.125> : !c}> : () -> !c
  %w = "tosa.const"() <{values = dense<[1, 2, 3, 4, 5, 6, 7, 8]> : !i}> : () -> !i
  %0 = tosa.cast %w : (!i) -> !f
  %1 = tosa.mul %0, %scale, %shift : (!f, !c, !shift) -> !f
  %2 = tosa.cast %w : (!i) -> !f
  %3 = tosa.mul %2, %inverse, %shift : (!f, !c, !shift) -> !f
  %4 = tosa.mul %x, %inverse, %shift : (!f, !c, !shift) -> !f
  %5 = tosa.cast %4 : (!f) -> !i
  %6 = tosa.cast %5 : (!i) -> !f
  %7 = tosa.mul %6, %scale, %shift : (!f, !c, !shift) -> !f
  return %1, %3, %7 : !f, !f, !f
}

// CHECK-LABEL: @signed_dq_of_unsigned_q(
// CHECK: quant.qcast
func.func private @signed_dq_of_unsigned_q(%x: !f) -> !f {
  // expected-remark@+1 {{disagree on the sign}}
  %0 = quant.qcast %x : !f to tensor<8x!quant.uniform<u8:f32, 0.125>>
  %1 = quant.scast %0 : tensor<8x!quant.uniform<u8:f32, 0.125>> to !i
  %2 = quant.scast %1 : !i to tensor<8x!quant.uniform<i8:f32, 0.125>>
  %3 = quant.dcast %2 : tensor<8x!quant.uniform<i8:f32, 0.125>> to !f
  return %3 : !f
}

// As onnx-mlir writes it, with a clamp of i32 that the reference model does not have.
// CHECK-LABEL: @integer_clamp(
// CHECK-NEXT: %[[C:.*]] = tosa.clamp %arg0 {max_val = 1.270000e+01 : f32, min_val = 0.000000e+00 : f32}
// CHECK-NEXT: %[[H:.*]] = tosa.cast %[[C]]
// CHECK-NEXT: return %[[H]]
func.func private @integer_clamp(%x: !f) -> !h {
  %shift = "tosa.const"() <{values = dense<0> : !shift}> : () -> !shift
  %scale = "tosa.const"() <{values = dense<0.1> : !c}> : () -> !c
  %0 = tosa.reciprocal %scale : (!c) -> !c
  %1 = tosa.mul %0, %x, %shift : (!c, !f, !shift) -> !f
  %2 = tosa.cast %1 : (!f) -> !w
  %3 = tosa.clamp %2 {min_val = 0 : i32, max_val = 127 : i32} : (!w) -> !w
  %4 = tosa.cast %3 : (!w) -> !i
  %5 = tosa.cast %4 : (!i) -> !f
  %6 = tosa.mul %5, %scale, %shift : (!f, !c, !shift) -> !f
  %7 = tosa.cast %6 : (!f) -> !h
  return %7 : !h
}

// CHECK-LABEL: @unranked_in_ranked_out(
// CHECK-NEXT: %[[C:.*]] = tosa.clamp %arg0
// CHECK-NEXT: %[[R:.*]] = tosa.identity %[[C]] : (tensor<*xf32>) -> tensor<?xf32>
// CHECK-NEXT: return %[[R]]
func.func private @unranked_in_ranked_out(%x: tensor<*xf32>) -> tensor<?xf32> {
  %shift = "tosa.const"() <{values = dense<0> : !shift}> : () -> !shift
  %inverse = "tosa.const"() <{values = dense<8.0> : !c}> : () -> !c
  %scale = "tosa.const"() <{values = dense<0.125> : !c}> : () -> !c
  %0 = tosa.mul %x, %inverse, %shift : (tensor<*xf32>, !c, !shift) -> tensor<*xf32>
  %1 = tosa.cast %0 : (tensor<*xf32>) -> tensor<*xi8>
  %2 = tosa.cast %1 : (tensor<*xi8>) -> tensor<*xf32>
  %3 = tosa.mul %2, %scale, %shift : (tensor<*xf32>, !c, !shift) -> tensor<?xf32>
  return %3 : tensor<?xf32>
}

// CHECK-LABEL: @dq_in_a_region(
// CHECK-NEXT: %[[C:.*]] = tosa.clamp %arg0
// CHECK-NEXT: scf.if
// CHECK-NEXT: scf.yield %[[C]]
func.func private @dq_in_a_region(%x: !f, %condition: i1) -> !f {
  %q = quant.qcast %x : !f to tensor<8x!quant.uniform<i8:f32, 0.125>>
  %r = scf.if %condition -> !f {
    %d = quant.dcast %q : tensor<8x!quant.uniform<i8:f32, 0.125>> to !f
    scf.yield %d : !f
  } else {
    scf.yield %x : !f
  }
  return %r : !f
}
