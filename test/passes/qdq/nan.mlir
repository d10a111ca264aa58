// RUN: tosa-py-opt %s --tosa-strip-qdq="policy=all" | FileCheck %s

!f = tensor<2x4xf32>
!r = tensor<2x1xf32>
!q = tensor<2x4x!quant.uniform<i8:f32, 0.5>>
!channels = tensor<2x4x!quant.uniform<i8:f32:0, {0.5, 0.25}>>

// The tanh is within the range, but may be NaN.
// CHECK-LABEL: @log_of_a_negative_number(
// CHECK: %[[T:.*]] = tosa.tanh
// CHECK-NEXT: tosa.clamp %[[T]] {{.*}}nan_mode = IGNORE
func.func @log_of_a_negative_number(%x: !f) -> !f {
  %0 = tosa.log %x : (!f) -> !f
  %1 = tosa.tanh %0 : (!f) -> !f
  %q = quant.qcast %1 : !f to !q
  %d = quant.dcast %q : !q to !f
  return %d : !f
}

// CHECK-LABEL: @log_of_a_magnitude(
// CHECK: %[[T:.*]] = tosa.tanh
// CHECK-NEXT: return %[[T]]
func.func @log_of_a_magnitude(%x: !f) -> !f {
  %a = tosa.abs %x : (!f) -> !f
  %0 = tosa.log %a : (!f) -> !f
  %1 = tosa.tanh %0 : (!f) -> !f
  %q = quant.qcast %1 : !f to !q
  %d = quant.dcast %q : !q to !f
  return %d : !f
}

// CHECK-LABEL: @masked_softmax(
// CHECK: %[[P:.*]] = tosa.mul
// CHECK-NEXT: tosa.clamp %[[P]] {{.*}}nan_mode = IGNORE
func.func @masked_softmax(%x: !f, %keep: tensor<2x4xi1>) -> !f {
  %shift = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %never = "tosa.const"() <{values = dense<0xFF800000> : !f}> : () -> !f
  %l = tosa.select %keep, %x, %never : (tensor<2x4xi1>, !f, !f) -> !f
  %m = tosa.reduce_max %l {axis = 1 : i32} : (!f) -> !r
  %c = tosa.sub %l, %m : (!f, !r) -> !f
  %e = tosa.exp %c : (!f) -> !f
  %s = tosa.reduce_sum %e {axis = 1 : i32} : (!f) -> !r
  %i = tosa.reciprocal %s : (!r) -> !r
  %p = tosa.mul %e, %i, %shift : (!f, !r, tensor<1xi8>) -> !f
  %q = quant.qcast %p : !f to !q
  %d = quant.dcast %q : !q to !f
  return %d : !f
}

// CHECK-LABEL: @per_channel(
// CHECK: tosa.maximum {{.*}}nan_mode = IGNORE
// CHECK: tosa.minimum
func.func @per_channel(%x: !f) -> !f {
  %0 = tosa.rsqrt %x : (!f) -> !f
  %q = quant.qcast %0 : !f to !channels
  %d = quant.dcast %q : !channels to !f
  return %d : !f
}

// CHECK-LABEL: @the_q_ignores_nan(
// CHECK-NEXT: tosa.clamp %arg0 {max_val = 6.350000e+01 : f32, min_val = -6.400000e+01 : f32, nan_mode = IGNORE}
func.func @the_q_ignores_nan(%x: !f) -> !f {
  %shift = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %two = "tosa.const"() <{values = dense<2.0> : !r}> : () -> !r
  %half = "tosa.const"() <{values = dense<0.5> : !r}> : () -> !r
  %0 = tosa.mul %x, %two, %shift : (!f, !r, tensor<1xi8>) -> !f
  %1 = tosa.clamp %0 {min_val = -128.0 : f32, max_val = 127.0 : f32, nan_mode = IGNORE} : (!f) -> !f
  %2 = tosa.cast %1 : (!f) -> tensor<2x4xi8>
  %3 = tosa.cast %2 : (tensor<2x4xi8>) -> !f
  %4 = tosa.mul %3, %half, %shift : (!f, !r, tensor<1xi8>) -> !f
  return %4 : !f
}

// CHECK-LABEL: @callee(
// CHECK-NEXT: tosa.clamp %arg0 {{.*}}nan_mode = IGNORE
func.func private @callee(%x: !f) -> !f {
  %q = quant.qcast %x : !f to !q
  %d = quant.dcast %q : !q to !f
  return %d : !f
}

func.func @caller(%x: !f) -> !f {
  %0 = tosa.log %x : (!f) -> !f
  %1 = call @callee(%0) : (!f) -> !f
  return %1 : !f
}
