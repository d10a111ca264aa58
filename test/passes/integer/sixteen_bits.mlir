// RUN: tosa-py-opt %s --tosa-qdq-to-integer=strict -o %t
// RUN: FileCheck %s < %t
// RUN: tosa-py-check %s %t --atol 2

!in = !quant.uniform<i16:f32, 0.0002:-3000>
!symmetric = !quant.uniform<i16:f32, 0.0002>
!out = !quant.uniform<i16:f32, 0.0003:700>
!weight = !quant.uniform<i8:f32:0, {0.01, 0.02}>

// CHECK-LABEL: @zero_point_moves_into_padding_and_bias
// CHECK: %[[ZP:.*]] = "tosa.const"() <{values = dense<-3000> : tensor<1xi16>}>
// CHECK: %[[PADDED:.*]] = tosa.pad %{{.*}}, %{{.*}}, %[[ZP]]
// CHECK: %[[SUM:.*]] = tosa.conv2d %[[PADDED]], {{.*}} pad = array<i64: 0, 0, 0, 0>{{.*}} -> tensor<1x3x3x2xi48>
// CHECK: tosa.rescale %[[SUM]], {{.*}} scale32 = false{{.*}} -> tensor<1x3x3x2xi16>
func.func @zero_point_moves_into_padding_and_bias(%arg: tensor<1x3x3x1x!in>) -> tensor<1x3x3x2x!out> {
  %x = quant.dcast %arg : tensor<1x3x3x1x!in> to tensor<1x3x3x1xf32>
  %w_stored = "tosa.const"() <{values = dense<[[[[10]], [[-20]]], [[[30]], [[5]]]]> : tensor<2x2x1x1xi8>}> : () -> tensor<2x2x1x1xi8>
  %w_typed = quant.scast %w_stored : tensor<2x2x1x1xi8> to tensor<2x2x1x1x!weight>
  %w = quant.dcast %w_typed : tensor<2x2x1x1x!weight> to tensor<2x2x1x1xf32>
  %bias = "tosa.const"() <{values = dense<[0.5, -0.25]> : tensor<2xf32>}> : () -> tensor<2xf32>
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %conv = tosa.conv2d %x, %w, %bias, %zero, %zero {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 1, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x3x3x1xf32>, tensor<2x2x1x1xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x3x3x2xf32>
  %q = quant.qcast %conv : tensor<1x3x3x2xf32> to tensor<1x3x3x2x!out>
  return %q : tensor<1x3x3x2x!out>
}

// CHECK-LABEL: @symmetric_input_needs_no_pad
// CHECK-NOT: tosa.pad
// CHECK: tosa.conv2d {{.*}} pad = array<i64: 0, 1, 0, 0>
func.func @symmetric_input_needs_no_pad(%arg: tensor<1x3x3x1x!symmetric>) -> tensor<1x3x3x2x!out> {
  %x = quant.dcast %arg : tensor<1x3x3x1x!symmetric> to tensor<1x3x3x1xf32>
  %w_stored = "tosa.const"() <{values = dense<[[[[10]], [[-20]]], [[[30]], [[5]]]]> : tensor<2x2x1x1xi8>}> : () -> tensor<2x2x1x1xi8>
  %w_typed = quant.scast %w_stored : tensor<2x2x1x1xi8> to tensor<2x2x1x1x!weight>
  %w = quant.dcast %w_typed : tensor<2x2x1x1x!weight> to tensor<2x2x1x1xf32>
  %bias = "tosa.const"() <{values = dense<[0.5, -0.25]> : tensor<2xf32>}> : () -> tensor<2xf32>
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %conv = tosa.conv2d %x, %w, %bias, %zero, %zero {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 1, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x3x3x1xf32>, tensor<2x2x1x1xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x3x3x2xf32>
  %q = quant.qcast %conv : tensor<1x3x3x2xf32> to tensor<1x3x3x2x!out>
  return %q : tensor<1x3x3x2x!out>
}

// CHECK-LABEL: @zero_points_become_an_i32_add
// CHECK: %[[WIDE:.*]] = tosa.rescale {{.*}} -> tensor<64xi32>
// CHECK: %[[SUM:.*]] = tosa.add %[[WIDE]]
// CHECK: tosa.rescale %[[SUM]], {{.*}} -> tensor<64xi16>
func.func @zero_points_become_an_i32_add(%arg: tensor<64x!in>) -> tensor<64x!out> {
  %x = quant.dcast %arg : tensor<64x!in> to tensor<64xf32>
  %q = quant.qcast %x : tensor<64xf32> to tensor<64x!out>
  return %q : tensor<64x!out>
}

// CHECK-LABEL: @one_input_function_is_interpolated
// CHECK: tosa.table {{.*}} : (tensor<4096xi16>, tensor<513xi16>) -> tensor<4096xi32>
// CHECK-NOT: tosa.table
// CHECK: return
func.func @one_input_function_is_interpolated(%arg: tensor<4096x!in>) -> tensor<4096x!out> {
  %x = quant.dcast %arg : tensor<4096x!in> to tensor<4096xf32>
  %y = tosa.tanh %x : (tensor<4096xf32>) -> tensor<4096xf32>
  %q = quant.qcast %y : tensor<4096xf32> to tensor<4096x!out>
  return %q : tensor<4096x!out>
}
