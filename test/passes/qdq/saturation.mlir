// RUN: tosa-py-opt %s --tosa-strip-qdq -o %t
// RUN: FileCheck %s < %t
// RUN: tosa-py-check %s %t --atol 0.01
// RUN: tosa-py-opt %s --tosa-strip-qdq="keep-saturation=false" -o %t.bare
// RUN: FileCheck %s --check-prefix=BARE < %t.bare
// RUN: not tosa-py-check %s %t.bare --atol 0.01 --function folded_relu

!f = tensor<2x16xf32>
!relu = tensor<2x16x!quant.uniform<i8:f32, 0.015625:-128>>
!narrow = tensor<2x16x!quant.uniform<i8:f32, 0.00390625:-128>>
!channels = tensor<2x16x!quant.uniform<i8:f32:0, {0.015625:-128, 0.00390625:1}>>

// CHECK-LABEL: @folded_relu(
// CHECK-NEXT: %[[C:.*]] = tosa.clamp %arg0 {max_val = 3.984375 : f32, min_val = 0.000000e+00 : f32}
// CHECK-NEXT: return %[[C]]
// BARE-LABEL: @folded_relu(
// BARE-NEXT: return %arg0
func.func @folded_relu(%x: !f) -> !f {
  %q = quant.qcast %x : !f to !relu
  %d = quant.dcast %q : !relu to !f
  return %d : !f
}

// CHECK-LABEL: @folded_clip(
// CHECK-NEXT: tosa.clamp %arg0 {max_val = 1.000000e+00 : f32, min_val = -5.000000e-01 : f32}
func.func @folded_clip(%x: !f) -> !f {
  %q = quant.qcast %x : !f to tensor<2x16x!quant.uniform<i8<-22:74>:f32, 0.015625:10>>
  %d = quant.dcast %q : tensor<2x16x!quant.uniform<i8<-22:74>:f32, 0.015625:10>> to !f
  return %d : !f
}

// CHECK-LABEL: @per_channel(
// CHECK-NEXT: %[[LOW:.*]] = "tosa.const"{{.*}}[0.000000e+00], [-0.50390625]
// CHECK-NEXT: %[[MAX:.*]] = tosa.maximum %arg0, %[[LOW]]
// CHECK-NEXT: %[[HIGH:.*]] = "tosa.const"{{.*}}[3.984375], [0.4921875]
// CHECK-NEXT: tosa.minimum %[[MAX]], %[[HIGH]]
func.func @per_channel(%x: !f) -> !f {
  %q = quant.qcast %x : !f to !channels
  %d = quant.dcast %q : !channels to !f
  return %d : !f
}

// CHECK-LABEL: @sigmoid_within_range(
// CHECK-NEXT: %[[S:.*]] = tosa.sigmoid
// CHECK-NEXT: return %[[S]]
func.func @sigmoid_within_range(%x: !f) -> !f {
  %s = tosa.sigmoid %x : (!f) -> !f
  %q = quant.qcast %s : !f to !relu
  %d = quant.dcast %q : !relu to !f
  return %d : !f
}

// CHECK-LABEL: @sigmoid_past_range(
// CHECK-NEXT: %[[S:.*]] = tosa.sigmoid
// CHECK-NEXT: tosa.clamp %[[S]]
func.func @sigmoid_past_range(%x: !f) -> !f {
  %s = tosa.sigmoid %x : (!f) -> !f
  %q = quant.qcast %s : !f to !narrow
  %d = quant.dcast %q : !narrow to !f
  return %d : !f
}

// CHECK-LABEL: @tanh_below_range(
// CHECK-NEXT: %[[T:.*]] = tosa.tanh
// CHECK-NEXT: tosa.clamp %[[T]]
func.func @tanh_below_range(%x: !f) -> !f {
  %t = tosa.tanh %x : (!f) -> !f
  %q = quant.qcast %t : !f to !relu
  %d = quant.dcast %q : !relu to !f
  return %d : !f
}

// CHECK-LABEL: @clamped_already(
// CHECK-NEXT: %[[C:.*]] = tosa.clamp %arg0 {max_val = 2.000000e+00
// CHECK-NEXT: return %[[C]]
func.func @clamped_already(%x: !f) -> !f {
  %c = tosa.clamp %x {min_val = 0.0 : f32, max_val = 2.0 : f32} : (!f) -> !f
  %q = quant.qcast %c : !f to !relu
  %d = quant.dcast %q : !relu to !f
  return %d : !f
}

// CHECK-LABEL: @wider_pair_after_narrower(
// CHECK-NEXT: %[[C:.*]] = tosa.clamp %arg0
// CHECK-NEXT: %[[R:.*]] = tosa.reverse %[[C]]
// CHECK-NEXT: return %[[R]]
func.func @wider_pair_after_narrower(%x: !f) -> !f {
  %q = quant.qcast %x : !f to !narrow
  %d = quant.dcast %q : !narrow to !f
  %r = tosa.reverse %d {axis = 1 : i32} : (!f) -> !f
  %p = quant.qcast %r : !f to !relu
  %e = quant.dcast %p : !relu to !f
  return %e : !f
}

// CHECK-LABEL: @narrower_pair_after_wider(
// CHECK-NEXT: %[[C:.*]] = tosa.clamp %arg0
// CHECK-NEXT: tosa.clamp %[[C]] {max_val = 0.99609375
func.func @narrower_pair_after_wider(%x: !f) -> !f {
  %q = quant.qcast %x : !f to !relu
  %d = quant.dcast %q : !relu to !f
  %p = quant.qcast %d : !f to !narrow
  %e = quant.dcast %p : !narrow to !f
  return %e : !f
}

// CHECK-LABEL: @concat_with_anything(
// CHECK: %[[J:.*]] = tosa.concat
// CHECK-NEXT: tosa.clamp %[[J]]
func.func @concat_with_anything(%x: tensor<1x16xf32>) -> !f {
  %s = tosa.sigmoid %x : (tensor<1x16xf32>) -> tensor<1x16xf32>
  %j = tosa.concat %s, %x {axis = 0 : i32} : (tensor<1x16xf32>, tensor<1x16xf32>) -> !f
  %q = quant.qcast %j : !f to !relu
  %d = quant.dcast %q : !relu to !f
  return %d : !f
}

// CHECK-LABEL: @softmax_within_range(
// CHECK: %[[P:.*]] = tosa.mul
// CHECK-NEXT: %[[Q:.*]] = tosa.mul
// CHECK-NEXT: %[[C:.*]] = tosa.clamp %[[Q]]
// CHECK-NEXT: return %[[P]], %[[C]]
func.func @softmax_within_range(%in: !f) -> (!f, !f) {
  %x = tosa.clamp %in {min_val = -20.0 : f32, max_val = 20.0 : f32} : (!f) -> !f
  %shift = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %e = tosa.exp %x : (!f) -> !f
  %s = tosa.reduce_sum %e {axis = 1 : i32} : (!f) -> tensor<2x1xf32>
  %i = tosa.reciprocal %s : (tensor<2x1xf32>) -> tensor<2x1xf32>
  %softmax = tosa.mul %e, %i, %shift : (!f, tensor<2x1xf32>, tensor<1xi8>) -> !f
  %other = tosa.mul %x, %i, %shift : (!f, tensor<2x1xf32>, tensor<1xi8>) -> !f
  %0 = quant.qcast %softmax : !f to !relu
  %1 = quant.dcast %0 : !relu to !f
  %2 = quant.qcast %other : !f to !relu
  %3 = quant.dcast %2 : !relu to !f
  return %1, %3 : !f, !f
}
