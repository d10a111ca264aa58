// RUN: tosa-py-opt %s --split-input-file --verify-diagnostics | FileCheck %s

// Forms from before TOSA 1.0, and from the commits between LLVM 20 and 21.

// CHECK-LABEL: @spent_constant_goes
// CHECK-NEXT: tosa.transpose %arg0 {perms = array<i32: 2, 0, 1>}
func.func @spent_constant_goes(%x: tensor<2x3x4xf32>) -> tensor<4x2x3xf32> {
  %p = "tosa.const"() {value = dense<[2, 0, 1]> : tensor<3xi64>} : () -> tensor<3xi64>
  %0 = "tosa.transpose"(%x, %p) : (tensor<2x3x4xf32>, tensor<3xi64>) -> tensor<4x2x3xf32>
  return %0 : tensor<4x2x3xf32>
}

// CHECK-LABEL: @used_constant_stays
// CHECK-NEXT: %[[P:.*]] = "tosa.const"() <{values = dense<[1, 0]>
// CHECK: return %[[P]]
func.func @used_constant_stays(%x: tensor<2x3xf32>) -> tensor<2xi32> {
  %p = "tosa.const"() <{values = dense<[1, 0]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %0 = tosa.transpose %x, %p : (tensor<2x3xf32>, tensor<2xi32>) -> tensor<3x2xf32>
  return %p : tensor<2xi32>
}

// -----

// CHECK-LABEL: @zero_points_as_plain_attributes
// CHECK: %[[A:.*]] = "tosa.const"() <{values = dense<7> : tensor<1xi8>
// CHECK: %[[B:.*]] = "tosa.const"() <{values = dense<-2> : tensor<1xi8>
// CHECK: tosa.matmul %arg0, %arg0, %[[A]], %[[B]] :
// CHECK: %[[IN:.*]] = "tosa.const"() <{values = dense<1> : tensor<1xi8>
// CHECK: %[[OUT:.*]] = "tosa.const"() <{values = dense<2> : tensor<1xi8>
// CHECK: tosa.negate %arg0, %[[IN]], %[[OUT]] :
func.func @zero_points_as_plain_attributes(%x: tensor<1x3x3xi8>) {
  %0 = tosa.matmul %x, %x {a_zp = 7 : i32, b_zp = -2 : i32} : (tensor<1x3x3xi8>, tensor<1x3x3xi8>) -> tensor<1x3x3xi32>
  %1 = tosa.negate %x {input1_zp = 1 : i32, output_zp = 2 : i32} : (tensor<1x3x3xi8>) -> tensor<1x3x3xi8>
  return
}

// -----

// CHECK-LABEL: @rescale_half_way
// CHECK: %[[IN:.*]] = "tosa.const"() <{values = dense<-128> : tensor<1xi8>
// CHECK: %[[OUT:.*]] = "tosa.const"() <{values = dense<5> : tensor<1xi8>
// CHECK: tosa.rescale %arg0, %arg1, %arg2, %[[IN]], %[[OUT]] {input_unsigned = true, output_unsigned = false, per_channel = false, rounding_mode = DOUBLE_ROUND, scale32 = true}
func.func @rescale_half_way(%x: tensor<4xi8>, %m: tensor<1xi32>, %s: tensor<1xi8>) {
  %0 = tosa.rescale %x, %m, %s {input_unsigned = true, input_zp = 128 : i32, output_zp = 5 : i32, per_channel = false, rounding_mode = "DOUBLE_ROUND", scale32 = true} : (tensor<4xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<4xi8>
  return
}

// -----

// CHECK-LABEL: @scalar_fill
// CHECK: %[[FILL:.*]] = tosa.reshape %arg1, {{.*}} -> tensor<1xf32>
// CHECK: tosa.pad %arg0, %{{.*}}, %[[FILL]] :
func.func @scalar_fill(%x: tensor<2xf32>, %fill: tensor<f32>) {
  %amounts = tosa.const_shape {values = dense<1> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.pad %x, %amounts, %fill : (tensor<2xf32>, !tosa.shape<2>, tensor<f32>) -> tensor<4xf32>
  return
}

// -----

// CHECK-LABEL: @negative_padding_crops
// CHECK: %[[PAD:.*]] = tosa.const_shape {values = dense<[0, 2, 3, 0]>
// CHECK: %[[START:.*]] = tosa.const_shape {values = dense<[1, 0]>
// CHECK: %[[SIZE:.*]] = tosa.const_shape {values = dense<3>
// CHECK: %[[KEPT:.*]] = tosa.slice %arg0, %[[START]], %[[SIZE]] :
// CHECK: tosa.pad %[[KEPT]], %[[PAD]],
func.func @negative_padding_crops(%x: tensor<4x5xf32>) {
  %p = "tosa.const"() <{value = dense<[[-1, 2], [3, -2]]> : tensor<2x2xi32>}> : () -> tensor<2x2xi32>
  %0 = tosa.pad %x, %p : (tensor<4x5xf32>, tensor<2x2xi32>) -> tensor<5x6xf32>
  return
}

// -----

func.func @cropping_a_dynamic_dim(%x: tensor<?xf32>) {
  %p = "tosa.const"() <{value = dense<[[0, -1]]> : tensor<1x2xi32>}> : () -> tensor<1x2xi32>
  // expected-error @below {{cannot read 'tosa.pad': its negative padding crops a dynamic}}
  %0 = tosa.pad %x, %p : (tensor<?xf32>, tensor<1x2xi32>) -> tensor<?xf32>
  return
}

// -----

// Bytecode gives the zero point of a pad this name, since it stores none.
// CHECK-LABEL: @zero_point_without_its_name
// CHECK: %[[FILL:.*]] = "tosa.const"() <{values = dense<-7> : tensor<1xi8>
// CHECK: tosa.pad %arg0, %{{.*}}, %[[FILL]] :
func.func @zero_point_without_its_name(%x: tensor<2xi8>) {
  %p = tosa.const_shape {value = dense<1> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.pad %x, %p {quantization_info = -7 : i32} : (tensor<2xi8>, !tosa.shape<2>) -> tensor<4xi8>
  return
}

// -----

// CHECK-LABEL: @out_shape_of_a_dynamic_result
// CHECK: tosa.transpose_conv2d {{.*}} out_pad = array<i64: 0, -1, 1, 5>
func.func @out_shape_of_a_dynamic_result(%x: tensor<1x3x3x1xf32>, %w: tensor<1x3x3x1xf32>, %b: tensor<1xf32>) {
  %0 = tosa.transpose_conv2d %x, %w, %b {out_pad = array<i64: 0, 0, 1, 5>, out_shape = array<i64: 1, 6, -1, 1>, stride = array<i64: 2, 2>} : (tensor<1x3x3x1xf32>, tensor<1x3x3x1xf32>, tensor<1xf32>) -> tensor<1x?x?x1xf32>
  return
}

// -----

// CHECK-LABEL: @a_note_named_like_an_enum
// CHECK: tosa.negate {{.*}} {mode = "fast"}
func.func @a_note_named_like_an_enum(%x: tensor<2xf32>) {
  %0 = tosa.negate %x {mode = "fast"} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

// CHECK-LABEL: @no_shift
// CHECK: %[[SHIFT:.*]] = "tosa.const"() <{values = dense<0> : tensor<1xi8>
// CHECK: tosa.mul %arg0, %arg0, %[[SHIFT]] :
func.func @no_shift(%x: tensor<2xf32>) {
  %0 = tosa.mul %x, %x : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

// CHECK-LABEL: @uneven_stride
// CHECK: %[[SIZE:.*]] = tosa.const_shape {values = dense<[-1, 8, 8, 2]>
// CHECK: %[[KEPT:.*]] = tosa.slice %arg0, %{{.*}}, %[[SIZE]] :
// CHECK: tosa.avg_pool2d %[[KEPT]], {{.*}} pad = array<i64: 1, 0, 0, 0>
// CHECK-NEXT: tosa.max_pool2d %arg0 {{.*}} pad = array<i64: 1, 0, 0, 0>
func.func @uneven_stride(%x: tensor<?x8x9x2xf32>) {
  %0 = tosa.avg_pool2d %x {acc_type = f32, kernel = array<i64: 3, 2>, pad = array<i64: 1, 0, 0, 0>, stride = array<i64: 2, 3>} : (tensor<?x8x9x2xf32>) -> tensor<?x4x3x2xf32>
  %1 = tosa.max_pool2d %x {kernel = array<i64: 3, 3>, pad = array<i64: 1, 1, 0, 0>, stride = array<i64: 2, 3>} : (tensor<?x8x9x2xf32>) -> tensor<?x4x3x2xf32>
  return
}

// -----

func.func @average_with_unused_padding(%x: tensor<1x8x1x1xf32>) {
  // expected-error @below {{cannot read 'tosa.avg_pool2d': its strides end short of its padding}}
  %0 = tosa.avg_pool2d %x {acc_type = f32, kernel = array<i64: 3, 1>, pad = array<i64: 1, 1, 0, 0>, stride = array<i64: 2, 1>} : (tensor<1x8x1x1xf32>) -> tensor<1x4x1x1xf32>
  return
}

// -----

func.func @permutation_at_run_time(%x: tensor<2x2xf32>, %p: tensor<2xi32>) {
  // expected-error @below {{cannot read 'tosa.transpose': its permutation is not a constant}}
  %0 = tosa.transpose %x, %p : (tensor<2x2xf32>, tensor<2xi32>) -> tensor<2x2xf32>
  return
}

// -----

func.func @padding_at_run_time(%x: tensor<2xf32>, %p: tensor<1x2xi32>, %fill: tensor<f32>) {
  // expected-error @below {{cannot read 'tosa.pad': its padding is not a constant}}
  %0 = tosa.pad %x, %p, %fill : (tensor<2xf32>, tensor<1x2xi32>, tensor<f32>) -> tensor<?xf32>
  return
}

// -----

func.func @zero_point_out_of_range(%x: tensor<2xi8>) {
  // expected-error @below {{cannot read 'tosa.negate': a zero point is 200, which TOSA 1.0 does not allow for i8}}
  %0 = tosa.negate %x {quantization_info = #tosa.unary_quant<input_zp = 200, output_zp = 0>} : (tensor<2xi8>) -> tensor<2xi8>
  return
}

// -----

func.func @no_bounds_for_its_type(%x: tensor<2xf32>) {
  // expected-error @below {{cannot read 'tosa.clamp': its operands or attributes fit no release}}
  %0 = tosa.clamp %x {min_int = 0 : i64, max_int = 1 : i64} : (tensor<2xf32>) -> tensor<2xf32>
  return
}
