// RUN: tosa-py-opt %s --tosa-fold-batch-norm | FileCheck %s

// CHECK-LABEL: @products_could_overflow_f16
// CHECK: %[[SUM:.*]] = tosa.conv2d
// CHECK: tosa.mul %[[SUM]]
func.func @products_could_overflow_f16(%x: tensor<1x1x2x2xf16>) -> tensor<1x1x2x2xf16> {
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf16>}> : () -> tensor<1xf16>
  %shift = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %w = "tosa.const"() <{values = dense<[[[[1.0, -1.0]]], [[[0.5, 1.0]]]]> : tensor<2x1x1x2xf16>}> : () -> tensor<2x1x1x2xf16>
  %bias = "tosa.const"() <{values = dense<0.0> : tensor<2xf16>}> : () -> tensor<2xf16>
  %factor = "tosa.const"() <{values = dense<[[[[300.0, 1.0]]]]> : tensor<1x1x1x2xf16>}> : () -> tensor<1x1x1x2xf16>
  %sum = tosa.conv2d %x, %w, %bias, %zero, %zero {acc_type = f16, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x1x2x2xf16>, tensor<2x1x1x2xf16>, tensor<2xf16>, tensor<1xf16>, tensor<1xf16>) -> tensor<1x1x2x2xf16>
  %y = tosa.mul %sum, %factor, %shift : (tensor<1x1x2x2xf16>, tensor<1x1x1x2xf16>, tensor<1xi8>) -> tensor<1x1x2x2xf16>
  return %y : tensor<1x1x2x2xf16>
}

// CHECK-LABEL: @f16_products_only_shrink
// CHECK: %[[SUM:.*]] = tosa.conv2d
// CHECK-NEXT: return %[[SUM]]
func.func @f16_products_only_shrink(%x: tensor<1x1x2x2xf16>) -> tensor<1x1x2x2xf16> {
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf16>}> : () -> tensor<1xf16>
  %shift = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %w = "tosa.const"() <{values = dense<[[[[1.0, -1.0]]], [[[0.5, 1.0]]]]> : tensor<2x1x1x2xf16>}> : () -> tensor<2x1x1x2xf16>
  %bias = "tosa.const"() <{values = dense<0.0> : tensor<2xf16>}> : () -> tensor<2xf16>
  %factor = "tosa.const"() <{values = dense<[[[[0.5, -1.0]]]]> : tensor<1x1x1x2xf16>}> : () -> tensor<1x1x1x2xf16>
  %sum = tosa.conv2d %x, %w, %bias, %zero, %zero {acc_type = f16, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x1x2x2xf16>, tensor<2x1x1x2xf16>, tensor<2xf16>, tensor<1xf16>, tensor<1xf16>) -> tensor<1x1x2x2xf16>
  %y = tosa.mul %sum, %factor, %shift : (tensor<1x1x2x2xf16>, tensor<1x1x1x2xf16>, tensor<1xi8>) -> tensor<1x1x2x2xf16>
  return %y : tensor<1x1x2x2xf16>
}

// CHECK-LABEL: @f32_holds_any_f16_products
// CHECK: %[[SUM:.*]] = tosa.conv2d
// CHECK-NEXT: return %[[SUM]]
func.func @f32_holds_any_f16_products(%x: tensor<1x1x2x2xf16>) -> tensor<1x1x2x2xf16> {
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf16>}> : () -> tensor<1xf16>
  %shift = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %w = "tosa.const"() <{values = dense<[[[[1.0, -1.0]]], [[[0.5, 1.0]]]]> : tensor<2x1x1x2xf16>}> : () -> tensor<2x1x1x2xf16>
  %bias = "tosa.const"() <{values = dense<1.0> : tensor<2xf16>}> : () -> tensor<2xf16>
  %factor = "tosa.const"() <{values = dense<[[[[300.0, 1.0]]]]> : tensor<1x1x1x2xf16>}> : () -> tensor<1x1x1x2xf16>
  %sum = tosa.conv2d %x, %w, %bias, %zero, %zero {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x1x2x2xf16>, tensor<2x1x1x2xf16>, tensor<2xf16>, tensor<1xf16>, tensor<1xf16>) -> tensor<1x1x2x2xf16>
  %y = tosa.mul %sum, %factor, %shift : (tensor<1x1x2x2xf16>, tensor<1x1x1x2xf16>, tensor<1xi8>) -> tensor<1x1x2x2xf16>
  return %y : tensor<1x1x2x2xf16>
}

// CHECK-LABEL: @the_bias_cancels_a_sum_beyond_f16
// CHECK: %[[SUM:.*]] = tosa.conv2d
// CHECK: tosa.mul %[[SUM]]
func.func @the_bias_cancels_a_sum_beyond_f16(%x: tensor<1x1x2x2xf16>) -> tensor<1x1x2x2xf16> {
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf16>}> : () -> tensor<1xf16>
  %shift = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %w = "tosa.const"() <{values = dense<[[[[1.0, -1.0]]], [[[0.5, 1.0]]]]> : tensor<2x1x1x2xf16>}> : () -> tensor<2x1x1x2xf16>
  %bias = "tosa.const"() <{values = dense<-200.0> : tensor<2xf16>}> : () -> tensor<2xf16>
  %factor = "tosa.const"() <{values = dense<[[[[300.0, 1.0]]]]> : tensor<1x1x1x2xf16>}> : () -> tensor<1x1x1x2xf16>
  %sum = tosa.conv2d %x, %w, %bias, %zero, %zero {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x1x2x2xf16>, tensor<2x1x1x2xf16>, tensor<2xf16>, tensor<1xf16>, tensor<1xf16>) -> tensor<1x1x2x2xf16>
  %y = tosa.mul %sum, %factor, %shift : (tensor<1x1x2x2xf16>, tensor<1x1x1x2xf16>, tensor<1xi8>) -> tensor<1x1x2x2xf16>
  return %y : tensor<1x1x2x2xf16>
}

// CHECK-LABEL: @products_could_overflow_f32
// CHECK: %[[SUM:.*]] = tosa.conv2d
// CHECK: tosa.mul %[[SUM]]
func.func @products_could_overflow_f32(%x: tensor<1x1x2x2xf32>) -> tensor<1x1x2x2xf32> {
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %shift = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %w = "tosa.const"() <{values = dense<[[[[1.0, -1.0]]], [[[0.5, 1.0]]]]> : tensor<2x1x1x2xf32>}> : () -> tensor<2x1x1x2xf32>
  %bias = "tosa.const"() <{values = dense<0.0> : tensor<2xf32>}> : () -> tensor<2xf32>
  %factor = "tosa.const"() <{values = dense<[[[[1.0e30, 1.0]]]]> : tensor<1x1x1x2xf32>}> : () -> tensor<1x1x1x2xf32>
  %sum = tosa.conv2d %x, %w, %bias, %zero, %zero {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x1x2x2xf32>, tensor<2x1x1x2xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x1x2x2xf32>
  %y = tosa.mul %sum, %factor, %shift : (tensor<1x1x2x2xf32>, tensor<1x1x1x2xf32>, tensor<1xi8>) -> tensor<1x1x2x2xf32>
  return %y : tensor<1x1x2x2xf32>
}

// CHECK-LABEL: @one_channel_before_a_q
// CHECK: %[[SUM:.*]] = tosa.conv2d
// CHECK: tosa.mul %[[SUM]]
func.func @one_channel_before_a_q(%x: tensor<1x1x2x1xf32>) -> tensor<1x1x2x1xi8> {
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %shift = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %w = "tosa.const"() <{values = dense<3.0> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
  %bias = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %factor = "tosa.const"() <{values = dense<20.0> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
  %sum = tosa.conv2d %x, %w, %bias, %zero, %zero {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x1x2x1xf32>, tensor<1x1x1x1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x1x2x1xf32>
  %y = tosa.mul %sum, %factor, %shift : (tensor<1x1x2x1xf32>, tensor<1x1x1x1xf32>, tensor<1xi8>) -> tensor<1x1x2x1xf32>
  %clipped = tosa.clamp %y {min_val = -128.0 : f32, max_val = 127.0 : f32} : (tensor<1x1x2x1xf32>) -> tensor<1x1x2x1xf32>
  %q = tosa.cast %clipped : (tensor<1x1x2x1xf32>) -> tensor<1x1x2x1xi8>
  return %q : tensor<1x1x2x1xi8>
}

// CHECK-LABEL: @one_channel_alone
// CHECK: %[[SUM:.*]] = tosa.conv2d
// CHECK-NEXT: return %[[SUM]]
func.func @one_channel_alone(%x: tensor<1x1x2x1xf32>) -> tensor<1x1x2x1xf32> {
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %shift = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %w = "tosa.const"() <{values = dense<3.0> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
  %bias = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %factor = "tosa.const"() <{values = dense<20.0> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
  %sum = tosa.conv2d %x, %w, %bias, %zero, %zero {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x1x2x1xf32>, tensor<1x1x1x1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x1x2x1xf32>
  %y = tosa.mul %sum, %factor, %shift : (tensor<1x1x2x1xf32>, tensor<1x1x1x1xf32>, tensor<1xi8>) -> tensor<1x1x2x1xf32>
  return %y : tensor<1x1x2x1xf32>
}
