// RUN: tosa-py-opt %s -o %t --remarks-filter=legalize --mlir-pass-statistics 2> %t.log \
// RUN:   --tosa-legalize="target=ethos-u55 only=reverse-on-middle-axis,pad-to-concat,gather-to-copies,nearest-resize-to-copies,bilinear-resize-to-arithmetic"
// RUN: FileCheck %s < %t
// RUN: FileCheck %s --check-prefix=LOG < %t.log
// RUN: tosa-py-check %s %t

// LOG-DAG: (S) 2 reverse-on-middle-axis
// LOG-DAG: (S) 1 pad-to-concat
// LOG-DAG: (S) 1 gather-to-copies
// LOG-DAG: (S) 1 nearest-resize-to-copies
// LOG-DAG: (S) 2 bilinear-resize-to-arithmetic

// CHECK-LABEL: @reversal_of_channels_runs_on_a_middle_axis(
// CHECK: %[[ROWS:.*]] = tosa.reshape %arg0,{{.*}}-> tensor<6x4x1xi8>
// CHECK-NEXT: %[[Y:.*]] = tosa.reverse %[[ROWS]] {axis = 1 : i32}
// CHECK: tosa.reshape %[[Y]],{{.*}}-> tensor<2x3x4xi8>
func.func @reversal_of_channels_runs_on_a_middle_axis(%x: tensor<2x3x4xi8>) -> tensor<2x3x4xi8> {
  %y = tosa.reverse %x {axis = 2 : i32} : (tensor<2x3x4xi8>) -> tensor<2x3x4xi8>
  return %y : tensor<2x3x4xi8>
}

// CHECK-LABEL: @reversal_of_i32_becomes_slices(
// CHECK-NEXT: %[[ONE:.*]] = tosa.const_shape {values = dense<[0, 1, 0]>
// CHECK: %[[SECOND:.*]] = tosa.slice %arg0, %[[ONE]],{{.*}}-> tensor<4x1x3xi32>
// CHECK-NEXT: %[[ZERO:.*]] = tosa.const_shape {values = dense<0>
// CHECK: %[[FIRST:.*]] = tosa.slice %arg0, %[[ZERO]],{{.*}}-> tensor<4x1x3xi32>
// CHECK-NEXT: tosa.concat %[[SECOND]], %[[FIRST]]
func.func @reversal_of_i32_becomes_slices(%x: tensor<4x2x3xi32>) -> tensor<4x2x3xi32> {
  %y = tosa.reverse %x {axis = 1 : i32} : (tensor<4x2x3xi32>) -> tensor<4x2x3xi32>
  return %y : tensor<4x2x3xi32>
}

// CHECK-LABEL: @reversal_of_rows_stays(
// CHECK-NEXT: %[[Y:.*]] = tosa.reverse %arg0 {axis = 1 : i32}
// CHECK-NEXT: return %[[Y]]
func.func @reversal_of_rows_stays(%x: tensor<2x3x4xi8>) -> tensor<2x3x4xi8> {
  %y = tosa.reverse %x {axis = 1 : i32} : (tensor<2x3x4xi8>) -> tensor<2x3x4xi8>
  return %y : tensor<2x3x4xi8>
}

// Vela would make it the convolution's own padding, which is the zero point and not 0.
// CHECK-LABEL: @pad_of_zero_before_another_zero_point_is_a_concat(
// CHECK: %[[TOP:.*]] = "tosa.const"() <{values = dense<0> : tensor<1x1x2x1xi8>}>
// CHECK-NEXT: %[[TALL:.*]] = tosa.concat %[[TOP]], %arg0 {axis = 1 : i32}
// CHECK-NEXT: %[[RIGHT:.*]] = "tosa.const"() <{values = dense<0> : tensor<1x3x2x1xi8>}>
// CHECK-NEXT: %[[WIDE:.*]] = tosa.concat %[[TALL]], %[[RIGHT]] {axis = 2 : i32}
// CHECK: tosa.conv2d %[[WIDE]],
func.func @pad_of_zero_before_another_zero_point_is_a_concat(%x: tensor<1x2x2x1xi8>) -> tensor<1x2x3x1xi32> {
  %amounts = tosa.const_shape {values = dense<[0, 0, 1, 0, 0, 2, 0, 0]> : tensor<8xindex>} : () -> !tosa.shape<8>
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %padded = tosa.pad %x, %amounts, %zero : (tensor<1x2x2x1xi8>, !tosa.shape<8>, tensor<1xi8>) -> tensor<1x3x4x1xi8>
  %w = "tosa.const"() {values = dense<2> : tensor<1x2x2x1xi8>} : () -> tensor<1x2x2x1xi8>
  %bias = "tosa.const"() {values = dense<0> : tensor<1xi32>} : () -> tensor<1xi32>
  %xz = "tosa.const"() {values = dense<-5> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.conv2d %padded, %w, %bias, %xz, %zero {pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = i32} : (tensor<1x3x4x1xi8>, tensor<1x2x2x1xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x3x1xi32>
  return %y : tensor<1x2x3x1xi32>
}

// CHECK-LABEL: @pad_of_the_zero_point_stays(
// CHECK: %[[PADDED:.*]] = tosa.pad %arg0,
// CHECK: tosa.conv2d %[[PADDED]],
func.func @pad_of_the_zero_point_stays(%x: tensor<1x2x2x1xi8>) -> tensor<1x2x3x1xi32> {
  %amounts = tosa.const_shape {values = dense<[0, 0, 1, 0, 0, 2, 0, 0]> : tensor<8xindex>} : () -> !tosa.shape<8>
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %padded = tosa.pad %x, %amounts, %zero : (tensor<1x2x2x1xi8>, !tosa.shape<8>, tensor<1xi8>) -> tensor<1x3x4x1xi8>
  %w = "tosa.const"() {values = dense<2> : tensor<1x2x2x1xi8>} : () -> tensor<1x2x2x1xi8>
  %bias = "tosa.const"() {values = dense<0> : tensor<1xi32>} : () -> tensor<1xi32>
  %y = tosa.conv2d %padded, %w, %bias, %zero, %zero {pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = i32} : (tensor<1x3x4x1xi8>, tensor<1x2x2x1xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x3x1xi32>
  return %y : tensor<1x2x3x1xi32>
}

// CHECK-LABEL: @each_run_of_constant_indices_is_a_slice(
// CHECK-NEXT: %[[FOUR:.*]] = tosa.const_shape {values = dense<[0, 4, 0]>
// CHECK: %[[THREE:.*]] = tosa.slice %arg0, %[[FOUR]],{{.*}}-> tensor<1x3x2xi8>
// CHECK-NEXT: %[[ONE:.*]] = tosa.const_shape {values = dense<[0, 1, 0]>
// CHECK: %[[ROW:.*]] = tosa.slice %arg0, %[[ONE]],{{.*}}-> tensor<1x1x2xi8>
// CHECK-NEXT: tosa.concat %[[THREE]], %[[ROW]] {axis = 1 : i32}
func.func @each_run_of_constant_indices_is_a_slice(%x: tensor<1x8x2xi8>) -> tensor<1x4x2xi8> {
  %indices = "tosa.const"() {values = dense<[[4, 5, 6, 1]]> : tensor<1x4xi32>} : () -> tensor<1x4xi32>
  %y = tosa.gather %x, %indices : (tensor<1x8x2xi8>, tensor<1x4xi32>) -> tensor<1x4x2xi8>
  return %y : tensor<1x4x2xi8>
}

// CHECK-LABEL: @indices_from_run_time_stay(
// CHECK-NEXT: tosa.gather %arg0, %arg1
// LOG-DAG: its indices are not constant
func.func @indices_from_run_time_stay(%x: tensor<1x8x2xi8>, %indices: tensor<1x4xi32>) -> tensor<1x4x2xi8> {
  %y = tosa.gather %x, %indices : (tensor<1x8x2xi8>, tensor<1x4xi32>) -> tensor<1x4x2xi8>
  return %y : tensor<1x4x2xi8>
}

// CHECK-LABEL: @nearest_resize_by_three_repeats_each_column(
// CHECK: %[[ROWS:.*]] = tosa.reshape %arg0,{{.*}}-> tensor<1x2x4xi8>
// CHECK: %[[FIRST:.*]] = tosa.slice %[[ROWS]],{{.*}}-> tensor<1x1x4xi8>
// CHECK: %[[LEFT:.*]] = tosa.tile %[[FIRST]],{{.*}}-> tensor<1x3x4xi8>
// CHECK-NEXT: %[[ONE:.*]] = tosa.const_shape {values = dense<[0, 1, 0]>
// CHECK: %[[SECOND:.*]] = tosa.slice %[[ROWS]], %[[ONE]],
// CHECK: %[[RIGHT:.*]] = tosa.tile %[[SECOND]],{{.*}}-> tensor<1x3x4xi8>
// CHECK-NEXT: tosa.concat %[[LEFT]], %[[RIGHT]] {axis = 1 : i32}
func.func @nearest_resize_by_three_repeats_each_column(%x: tensor<1x1x2x4xi8>) -> tensor<1x1x6x4xi8> {
  %scale = tosa.const_shape {values = dense<[1, 1, 6, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %offset = tosa.const_shape {values = dense<[0, -2]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %border = tosa.const_shape {values = dense<[0, 2]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %y = tosa.resize %x, %scale, %offset, %border {mode = NEAREST_NEIGHBOR} : (tensor<1x1x2x4xi8>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x1x6x4xi8>
  return %y : tensor<1x1x6x4xi8>
}

// CHECK-LABEL: @nearest_resize_by_two_stays(
// CHECK: %[[Y:.*]] = tosa.resize %arg0,
// CHECK-NEXT: return %[[Y]]
func.func @nearest_resize_by_two_stays(%x: tensor<1x2x2x4xi8>) -> tensor<1x4x4x4xi8> {
  %scale = tosa.const_shape {values = dense<[4, 2, 4, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %offset = tosa.const_shape {values = dense<[-1, -1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %border = tosa.const_shape {values = dense<[1, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %y = tosa.resize %x, %scale, %offset, %border {mode = NEAREST_NEIGHBOR} : (tensor<1x2x2x4xi8>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x4x4x4xi8>
  return %y : tensor<1x4x4x4xi8>
}

// An even column lies on a pixel, and an odd one halfway between two.
// CHECK-LABEL: @bilinear_doubling_is_a_convolution_for_each_phase(
// CHECK: %[[ON:.*]] = "tosa.const"{{.*}}2]], {{\[\[}}0]]],{{.*}}tensor<2x2x1x1xi8>
// CHECK-NEXT: %[[EVEN:.*]] = tosa.depthwise_conv2d %{{.*}}, %[[ON]],{{.*}}-> tensor<1x2x3x1xi32>
// CHECK: %[[BETWEEN:.*]] = "tosa.const"{{.*}}1]], {{\[\[}}1]]],{{.*}}tensor<2x2x1x1xi8>
// CHECK-NEXT: %[[ODD:.*]] = tosa.depthwise_conv2d %{{.*}}, %[[BETWEEN]],{{.*}}-> tensor<1x2x3x1xi32>
// CHECK-NEXT: tosa.concat %[[EVEN]], %[[ODD]] {axis = 3 : i32}
func.func @bilinear_doubling_is_a_convolution_for_each_phase(%x: tensor<1x2x3x1xi8>) -> tensor<1x2x6x1xi32> {
  %scale = tosa.const_shape {values = dense<[1, 1, 2, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %offset = tosa.const_shape {values = dense<[0, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %border = tosa.const_shape {values = dense<[0, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %y = tosa.resize %x, %scale, %offset, %border {mode = BILINEAR} : (tensor<1x2x3x1xi8>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x2x6x1xi32>
  return %y : tensor<1x2x6x1xi32>
}

// The columns lie 0, 2, 4 and 6 thirds from the first pixel.
// CHECK-LABEL: @bilinear_resize_by_a_fraction_weighs_two_copies(
// CHECK: %[[NEAR:.*]] = "tosa.const"{{.*}}3], [1], [2], [3{{.*}}tensor<1x1x4x1xi32>
// CHECK: %[[A:.*]] = tosa.mul %{{.*}}, %[[NEAR]],
// CHECK-NEXT: %[[FAR:.*]] = "tosa.const"{{.*}}0], [2], [1], [0{{.*}}tensor<1x1x4x1xi32>
// CHECK: %[[B:.*]] = tosa.mul %{{.*}}, %[[FAR]],
// CHECK-NEXT: %[[Y:.*]] = tosa.add %[[A]], %[[B]]
// CHECK-NEXT: return %[[Y]]
func.func @bilinear_resize_by_a_fraction_weighs_two_copies(%x: tensor<1x1x3x2xi8>) -> tensor<1x1x4x2xi32> {
  %scale = tosa.const_shape {values = dense<[1, 1, 3, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %origin = tosa.const_shape {values = dense<[0, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %y = tosa.resize %x, %scale, %origin, %origin {mode = BILINEAR} : (tensor<1x1x3x2xi8>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x1x4x2xi32>
  return %y : tensor<1x1x4x2xi32>
}

// CHECK-LABEL: @bilinear_resize_into_i48_stays(
// CHECK: tosa.resize %arg0,
// LOG-DAG: its result is i48, and no rescale is its only reader
func.func @bilinear_resize_into_i48_stays(%x: tensor<1x1x3x2xi16>) -> tensor<1x1x4x2xi48> {
  %scale = tosa.const_shape {values = dense<[1, 1, 3, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %origin = tosa.const_shape {values = dense<[0, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %y = tosa.resize %x, %scale, %origin, %origin {mode = BILINEAR} : (tensor<1x1x3x2xi16>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x1x4x2xi48>
  return %y : tensor<1x1x4x2xi48>
}
