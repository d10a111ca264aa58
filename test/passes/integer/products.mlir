// RUN: tosa-py-opt %s --tosa-qdq-to-integer=strict -o %t
// RUN: FileCheck %s < %t
// RUN: tosa-py-check %s %t --atol 1

!in = !quant.uniform<i8:f32, 0.05:-3>
!out = !quant.uniform<i8:f32, 0.1:7>
!weight = !quant.uniform<i8:f32:0, {0.01, 0.02}>
!column = !quant.uniform<i8:f32:2, {0.01, 0.02}>

// The bias is 0.5 / (0.05 * 0.01) and -0.25 / (0.05 * 0.02); the clamp is to 7 + [0, 6] / 0.1.
// CHECK-LABEL: @convolution_is_rescaled_before_its_transpose
// CHECK-DAG: %[[BIAS:.*]] = "tosa.const"() <{values = dense<[1000, -250]> : tensor<2xi32>}>
// CHECK-DAG: %[[ZP:.*]] = "tosa.const"() <{values = dense<-3> : tensor<1xi8>}>
// CHECK: %[[SUM:.*]] = tosa.conv2d %{{.*}}, %{{.*}}, %[[BIAS]], %[[ZP]], %{{.*}} {acc_type = i32
// CHECK: %[[Q:.*]] = tosa.rescale %[[SUM]], {{.*}} per_channel = true{{.*}} -> tensor<1x3x3x2xi8>
// CHECK: %[[RELU:.*]] = tosa.clamp %[[Q]] {max_val = 67 : i8, min_val = 7 : i8}
// CHECK: tosa.transpose %[[RELU]] {{.*}} -> tensor<1x2x3x3xi8>
func.func @convolution_is_rescaled_before_its_transpose(%arg: tensor<1x3x3x1x!in>) -> tensor<1x2x3x3x!out> {
  %x = quant.dcast %arg : tensor<1x3x3x1x!in> to tensor<1x3x3x1xf32>
  %w_stored = "tosa.const"() <{values = dense<[[[[10]], [[-20]]], [[[30]], [[5]]]]> : tensor<2x2x1x1xi8>}> : () -> tensor<2x2x1x1xi8>
  %w_typed = quant.scast %w_stored : tensor<2x2x1x1xi8> to tensor<2x2x1x1x!weight>
  %w = quant.dcast %w_typed : tensor<2x2x1x1x!weight> to tensor<2x2x1x1xf32>
  %bias = "tosa.const"() <{values = dense<[0.5, -0.25]> : tensor<2xf32>}> : () -> tensor<2xf32>
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %conv = tosa.conv2d %x, %w, %bias, %zero, %zero {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 1, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x3x3x1xf32>, tensor<2x2x1x1xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x3x3x2xf32>
  %nchw = tosa.transpose %conv {perms = array<i32: 0, 3, 1, 2>} : (tensor<1x3x3x2xf32>) -> tensor<1x2x3x3xf32>
  %relu = tosa.clamp %nchw {min_val = 0.0 : f32, max_val = 6.0 : f32} : (tensor<1x2x3x3xf32>) -> tensor<1x2x3x3xf32>
  %q = quant.qcast %relu : tensor<1x2x3x3xf32> to tensor<1x2x3x3x!out>
  return %q : tensor<1x2x3x3x!out>
}

// CHECK-LABEL: @bias_after_a_reshape_joins_the_linear_layer
// CHECK: %[[SUM:.*]] = tosa.conv2d {{.*}} -> tensor<1x4x1x2xi32>
// CHECK-NOT: tosa.add
// CHECK: tosa.rescale %[[SUM]]
// CHECK-NOT: f32>
// CHECK: quant.scast
func.func @bias_after_a_reshape_joins_the_linear_layer(%arg: tensor<1x4x3x!in>) -> tensor<4x2x!out> {
  %x = quant.dcast %arg : tensor<1x4x3x!in> to tensor<1x4x3xf32>
  %w_stored = "tosa.const"() <{values = dense<[[[10, -20], [30, 5], [-7, 1]]]> : tensor<1x3x2xi8>}> : () -> tensor<1x3x2xi8>
  %w_typed = quant.scast %w_stored : tensor<1x3x2xi8> to tensor<1x3x2x!column>
  %w = quant.dcast %w_typed : tensor<1x3x2x!column> to tensor<1x3x2xf32>
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %product = tosa.matmul %x, %w, %zero, %zero : (tensor<1x4x3xf32>, tensor<1x3x2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x2xf32>
  %shape = tosa.const_shape {values = dense<[4, 2]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %rows = tosa.reshape %product, %shape : (tensor<1x4x2xf32>, !tosa.shape<2>) -> tensor<4x2xf32>
  %bias = "tosa.const"() <{values = dense<[[0.5, -0.25]]> : tensor<1x2xf32>}> : () -> tensor<1x2xf32>
  %sum = tosa.add %rows, %bias : (tensor<4x2xf32>, tensor<1x2xf32>) -> tensor<4x2xf32>
  %q = quant.qcast %sum : tensor<4x2xf32> to tensor<4x2x!out>
  return %q : tensor<4x2x!out>
}

// CHECK-LABEL: @matmul_of_activations_stays_a_matmul
// CHECK: tosa.matmul {{.*}} : (tensor<3x2x2xi8>, tensor<3x2x2xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<3x2x2xi32>
func.func @matmul_of_activations_stays_a_matmul(%arg: tensor<3x2x2x!in>) -> tensor<3x2x2x!out> {
  %x = quant.dcast %arg : tensor<3x2x2x!in> to tensor<3x2x2xf32>
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %product = tosa.matmul %x, %x, %zero, %zero : (tensor<3x2x2xf32>, tensor<3x2x2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<3x2x2xf32>
  %q = quant.qcast %product : tensor<3x2x2xf32> to tensor<3x2x2x!out>
  return %q : tensor<3x2x2x!out>
}

// CHECK-LABEL: @integer_matmul_loses_its_float_arithmetic
// CHECK: %[[SUM:.*]] = tosa.matmul
// CHECK-NOT: tosa.cast
// CHECK: tosa.rescale %[[SUM]]
func.func @integer_matmul_loses_its_float_arithmetic(%arg: tensor<1x2x2xi8>) -> tensor<1x2x2x!out> {
  %zp = "tosa.const"() <{values = dense<9> : tensor<1xi8>}> : () -> tensor<1xi8>
  %sum = tosa.matmul %arg, %arg, %zp, %zp : (tensor<1x2x2xi8>, tensor<1x2x2xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x2xi32>
  %real = tosa.cast %sum : (tensor<1x2x2xi32>) -> tensor<1x2x2xf32>
  %scale = "tosa.const"() <{values = dense<0.001> : tensor<1x1x1xf32>}> : () -> tensor<1x1x1xf32>
  %shift = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %x = tosa.mul %real, %scale, %shift : (tensor<1x2x2xf32>, tensor<1x1x1xf32>, tensor<1xi8>) -> tensor<1x2x2xf32>
  %q = quant.qcast %x : tensor<1x2x2xf32> to tensor<1x2x2x!out>
  return %q : tensor<1x2x2x!out>
}
