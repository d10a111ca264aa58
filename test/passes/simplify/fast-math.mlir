// RUN: tosa-py-opt %s --tosa-simplify=fast-math | FileCheck %s

// CHECK-LABEL: @softmax_guard(
// CHECK: %[[V0:.*]] = tosa.matmul %arg0{{.*}} -> tensor<1x3x3xf32>
// CHECK-NEXT: %[[V1:.*]] = tosa.add %{{.*}} -> tensor<1x3x3xf32>
// CHECK-NEXT: %[[V2:.*]] = tosa.reduce_max %[[V1]]{{.*}} -> tensor<1x3x1xf32>
// CHECK-NEXT: %[[V3:.*]] = tosa.sub %[[V1]]{{.*}} -> tensor<1x3x3xf32>
// CHECK-NEXT: %[[V4:.*]] = tosa.exp %[[V3]]{{.*}} -> tensor<1x3x3xf32>
// CHECK-NEXT: %[[V5:.*]] = tosa.reduce_sum %[[V4]]{{.*}} -> tensor<1x3x1xf32>
// CHECK-NEXT: %[[V6:.*]] = tosa.reciprocal %[[V5]]{{.*}} -> tensor<1x3x1xf32>
// CHECK: %[[V7:.*]] = tosa.mul %[[V4]]{{.*}} -> tensor<1x3x3xf32>
// CHECK-NEXT: return %[[V7]]
func.func @softmax_guard(%arg0: tensor<1x3x2xf32>, %arg1: tensor<1x2x3xf32>) -> tensor<1x3x3xf32> {
  %0 = "tosa.const"() <{values = dense<[[[0.000000e+00, 0xFF800000, 0xFF800000], [0.000000e+00, 0.000000e+00, 0xFF800000], [0.000000e+00, 0.000000e+00, 0.000000e+00]]]> : tensor<1x3x3xf32>}> : () -> tensor<1x3x3xf32>
  %1 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %2 = tosa.matmul %arg0, %arg1, %1, %1 : (tensor<1x3x2xf32>, tensor<1x2x3xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x3x3xf32>
  %3 = tosa.add %0, %2 : (tensor<1x3x3xf32>, tensor<1x3x3xf32>) -> tensor<1x3x3xf32>
  %4 = tosa.reduce_max %3 {axis = 2 : i32} : (tensor<1x3x3xf32>) -> tensor<1x3x1xf32>
  %5 = tosa.sub %3, %4 : (tensor<1x3x3xf32>, tensor<1x3x1xf32>) -> tensor<1x3x3xf32>
  %6 = tosa.exp %5 : (tensor<1x3x3xf32>) -> tensor<1x3x3xf32>
  %7 = tosa.reduce_sum %6 {axis = 2 : i32} : (tensor<1x3x3xf32>) -> tensor<1x3x1xf32>
  %8 = tosa.reciprocal %7 : (tensor<1x3x1xf32>) -> tensor<1x3x1xf32>
  %9 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %10 = tosa.mul %6, %8, %9 : (tensor<1x3x3xf32>, tensor<1x3x1xf32>, tensor<1xi8>) -> tensor<1x3x3xf32>
  %11 = "tosa.const"() <{values = dense<0xFF800000> : tensor<1x1x1xf32>}> : () -> tensor<1x1x1xf32>
  %12 = tosa.equal %3, %11 : (tensor<1x3x3xf32>, tensor<1x1x1xf32>) -> tensor<1x3x3xi1>
  %13 = tosa.reduce_all %12 {axis = 2 : i32} : (tensor<1x3x3xi1>) -> tensor<1x3x1xi1>
  %14 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1x1x1xf32>}> : () -> tensor<1x1x1xf32>
  %15 = tosa.select %13, %14, %10 : (tensor<1x3x1xi1>, tensor<1x1x1xf32>, tensor<1x3x3xf32>) -> tensor<1x3x3xf32>
  return %15 : tensor<1x3x3xf32>
}

// CHECK-LABEL: @softmax_guard_not_if_row_may_be_all_masked(
// CHECK: %[[V0:.*]] = tosa.matmul %arg1{{.*}} -> tensor<1x3x3xf32>
// CHECK-NEXT: %[[V1:.*]] = tosa.add %arg0{{.*}} -> tensor<1x3x3xf32>
// CHECK-NEXT: %[[V2:.*]] = tosa.reduce_max %[[V1]]{{.*}} -> tensor<1x3x1xf32>
// CHECK-NEXT: %[[V3:.*]] = tosa.sub %[[V1]]{{.*}} -> tensor<1x3x3xf32>
// CHECK-NEXT: %[[V4:.*]] = tosa.exp %[[V3]]{{.*}} -> tensor<1x3x3xf32>
// CHECK-NEXT: %[[V5:.*]] = tosa.reduce_sum %[[V4]]{{.*}} -> tensor<1x3x1xf32>
// CHECK-NEXT: %[[V6:.*]] = tosa.reciprocal %[[V5]]{{.*}} -> tensor<1x3x1xf32>
// CHECK: %[[V7:.*]] = tosa.mul %[[V6]]{{.*}} -> tensor<1x3x3xf32>
// CHECK: %[[V8:.*]] = tosa.equal %[[V1]]{{.*}} -> tensor<1x3x3xi1>
// CHECK-NEXT: %[[V9:.*]] = tosa.reduce_all %[[V8]]{{.*}} -> tensor<1x3x1xi1>
// CHECK: %[[V10:.*]] = tosa.select %[[V9]]{{.*}} -> tensor<1x3x3xf32>
// CHECK-NEXT: return %[[V10]]
func.func @softmax_guard_not_if_row_may_be_all_masked(%arg0: tensor<1x3x3xf32>, %arg1: tensor<1x3x2xf32>, %arg2: tensor<1x2x3xf32>) -> tensor<1x3x3xf32> {
  %0 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %1 = tosa.matmul %arg1, %arg2, %0, %0 : (tensor<1x3x2xf32>, tensor<1x2x3xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x3x3xf32>
  %2 = tosa.add %arg0, %1 : (tensor<1x3x3xf32>, tensor<1x3x3xf32>) -> tensor<1x3x3xf32>
  %3 = tosa.reduce_max %2 {axis = 2 : i32} : (tensor<1x3x3xf32>) -> tensor<1x3x1xf32>
  %4 = tosa.sub %2, %3 : (tensor<1x3x3xf32>, tensor<1x3x1xf32>) -> tensor<1x3x3xf32>
  %5 = tosa.exp %4 : (tensor<1x3x3xf32>) -> tensor<1x3x3xf32>
  %6 = tosa.reduce_sum %5 {axis = 2 : i32} : (tensor<1x3x3xf32>) -> tensor<1x3x1xf32>
  %7 = tosa.reciprocal %6 : (tensor<1x3x1xf32>) -> tensor<1x3x1xf32>
  %8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %9 = tosa.mul %7, %5, %8 : (tensor<1x3x1xf32>, tensor<1x3x3xf32>, tensor<1xi8>) -> tensor<1x3x3xf32>
  %10 = "tosa.const"() <{values = dense<0xFF800000> : tensor<1x1x1xf32>}> : () -> tensor<1x1x1xf32>
  %11 = tosa.equal %2, %10 : (tensor<1x3x3xf32>, tensor<1x1x1xf32>) -> tensor<1x3x3xi1>
  %12 = tosa.reduce_all %11 {axis = 2 : i32} : (tensor<1x3x3xi1>) -> tensor<1x3x1xi1>
  %13 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1x1x1xf32>}> : () -> tensor<1x1x1xf32>
  %14 = tosa.select %12, %13, %9 : (tensor<1x3x1xi1>, tensor<1x1x1xf32>, tensor<1x3x3xf32>) -> tensor<1x3x3xf32>
  return %14 : tensor<1x3x3xf32>
}

// CHECK-LABEL: @f64_detour(
// CHECK: %[[V0:.*]] = tosa.mul %arg0{{.*}} -> tensor<4x4xf32>
// CHECK-NEXT: return %[[V0]]
func.func @f64_detour(%arg0: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = tosa.cast %arg0 : (tensor<4x4xf32>) -> tensor<4x4xf64>
  %1 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = tosa.mul %0, %0, %1 : (tensor<4x4xf64>, tensor<4x4xf64>, tensor<1xi8>) -> tensor<4x4xf64>
  %3 = tosa.cast %2 : (tensor<4x4xf64>) -> tensor<4x4xf32>
  return %3 : tensor<4x4xf32>
}

// CHECK-LABEL: @f64_detour_not_if_argument_is_f64(
// CHECK: %[[V0:.*]] = tosa.cast %arg0{{.*}} -> tensor<4x4xf64>
// CHECK: %[[V1:.*]] = tosa.mul %[[V0]]{{.*}} -> tensor<4x4xf64>
// CHECK-NEXT: %[[V2:.*]] = tosa.cast %[[V1]]{{.*}} -> tensor<4x4xf32>
// CHECK-NEXT: return %[[V2]]
func.func @f64_detour_not_if_argument_is_f64(%arg0: tensor<4x4xf32>, %arg1: tensor<4x4xf64>) -> tensor<4x4xf32> {
  %0 = tosa.cast %arg0 : (tensor<4x4xf32>) -> tensor<4x4xf64>
  %1 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = tosa.mul %0, %arg1, %1 : (tensor<4x4xf64>, tensor<4x4xf64>, tensor<1xi8>) -> tensor<4x4xf64>
  %3 = tosa.cast %2 : (tensor<4x4xf64>) -> tensor<4x4xf32>
  return %3 : tensor<4x4xf32>
}

// CHECK-LABEL: @times_zero(
// CHECK-NEXT: %[[C:.*]] = "tosa.const"
// CHECK-NEXT: return %[[C]]
func.func @times_zero(%arg0: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1x1xf32>}> : () -> tensor<1x1xf32>
  %1 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = tosa.mul %arg0, %0, %1 : (tensor<4x4xf32>, tensor<1x1xf32>, tensor<1xi8>) -> tensor<4x4xf32>
  return %2 : tensor<4x4xf32>
}

// CHECK-LABEL: @times_zero_not_if_factor_is_not_zero(
// CHECK: %[[V0:.*]] = tosa.mul %arg0{{.*}} -> tensor<4x4xf32>
// CHECK-NEXT: return %[[V0]]
func.func @times_zero_not_if_factor_is_not_zero(%arg0: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = "tosa.const"() <{values = dense<2.000000e+00> : tensor<1x1xf32>}> : () -> tensor<1x1xf32>
  %1 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = tosa.mul %arg0, %0, %1 : (tensor<4x4xf32>, tensor<1x1xf32>, tensor<1xi8>) -> tensor<4x4xf32>
  return %2 : tensor<4x4xf32>
}

// CHECK-LABEL: @scale_into_producer(
// CHECK: %[[V0:.*]] = tosa.depthwise_conv2d %arg0{{.*}} -> tensor<5x3x4x8xf32>
// CHECK-NEXT: %[[V1:.*]] = tosa.transpose %[[V0]]{{.*}} -> tensor<5x8x3x4xf32>
// CHECK-NEXT: return %[[V1]]
func.func @scale_into_producer(%arg0: tensor<5x3x4x4xf32>) -> tensor<5x8x3x4xf32> {
  %0 = "tosa.const"() <{values = dense<[[[[1.625000e+00, 2.125000e+00], [-3.750000e-01, -8.750000e-01], [6.250000e-01, 1.125000e+00], [1.250000e-01, -1.375000e+00]]]]> : tensor<1x1x4x2xf32>}> : () -> tensor<1x1x4x2xf32>
  %1 = "tosa.const"() <{values = dense<[1.625000e+00, -1.375000e+00, 6.250000e-01, -8.750000e-01, 1.125000e+00, -3.750000e-01, 1.250000e-01, 2.125000e+00]> : tensor<8xf32>}> : () -> tensor<8xf32>
  %2 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %3 = tosa.depthwise_conv2d %arg0, %0, %1, %2, %2 {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<5x3x4x4xf32>, tensor<1x1x4x2xf32>, tensor<8xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<5x3x4x8xf32>
  %4 = tosa.transpose %3 {perms = array<i32: 0, 3, 1, 2>} : (tensor<5x3x4x8xf32>) -> tensor<5x8x3x4xf32>
  %5 = "tosa.const"() <{values = dense<[[[[6.250000e-01]], [[-3.750000e-01]], [[1.625000e+00]], [[2.125000e+00]], [[1.250000e-01]], [[1.125000e+00]], [[-1.375000e+00]], [[-8.750000e-01]]]]> : tensor<1x8x1x1xf32>}> : () -> tensor<1x8x1x1xf32>
  %6 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %7 = tosa.mul %5, %4, %6 : (tensor<1x8x1x1xf32>, tensor<5x8x3x4xf32>, tensor<1xi8>) -> tensor<5x8x3x4xf32>
  return %7 : tensor<5x8x3x4xf32>
}

// CHECK-LABEL: @scale_into_producer_not_if_other_values_would_change(
// CHECK: %[[V0:.*]] = tosa.conv2d %arg0{{.*}} -> tensor<4x5x4x3xf32>
// CHECK-NEXT: %[[V1:.*]] = tosa.max_pool2d %[[V0]]{{.*}} -> tensor<4x4x3x3xf32>
// CHECK-NEXT: %[[V2:.*]] = tosa.transpose %[[V1]]{{.*}} -> tensor<4x3x4x3xf32>
// CHECK: %[[V3:.*]] = tosa.mul %{{.*}} -> tensor<4x3x4x3xf32>
// CHECK-NEXT: return %[[V3]]
func.func @scale_into_producer_not_if_other_values_would_change(%arg0: tensor<4x5x4x3xf32>) -> tensor<4x3x4x3xf32> {
  %0 = "tosa.const"() <{values = dense<[[[[1.72222221, -1.38888884, -0.944444418]]], [[[0.388888896, -5.000000e-01, 0.833333313]]], [[[2.16666675, 1.27777779, -0.055555556]]]]> : tensor<3x1x1x3xf32>}> : () -> tensor<3x1x1x3xf32>
  %1 = "tosa.const"() <{values = dense<[1.500000e+00, 0.166666672, -1.16666663]> : tensor<3xf32>}> : () -> tensor<3xf32>
  %2 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %3 = tosa.conv2d %arg0, %0, %1, %2, %2 {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<4x5x4x3xf32>, tensor<3x1x1x3xf32>, tensor<3xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<4x5x4x3xf32>
  %4 = tosa.max_pool2d %3 {kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<4x5x4x3xf32>) -> tensor<4x4x3x3xf32>
  %5 = tosa.transpose %4 {perms = array<i32: 0, 3, 1, 2>} : (tensor<4x4x3x3xf32>) -> tensor<4x3x4x3xf32>
  %6 = "tosa.const"() <{values = dense<-2.000000e+00> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
  %7 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %8 = tosa.mul %6, %5, %7 : (tensor<1x1x1x1xf32>, tensor<4x3x4x3xf32>, tensor<1xi8>) -> tensor<4x3x4x3xf32>
  return %8 : tensor<4x3x4x3xf32>
}

// CHECK-LABEL: @scale_into_readers(
// CHECK: %[[V0:.*]] = tosa.depthwise_conv2d %arg0{{.*}} -> tensor<4x5x3x8xf32>
// CHECK-NEXT: return %[[V0]]
func.func @scale_into_readers(%arg0: tensor<4x5x3x4xf32>) -> tensor<4x5x3x8xf32> {
  %0 = "tosa.const"() <{values = dense<[[[[1.750000e+00, -1.250000e+00, 7.500000e-01, -2.500000e-01]]]]> : tensor<1x1x1x4xf32>}> : () -> tensor<1x1x1x4xf32>
  %1 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = tosa.mul %arg0, %0, %1 : (tensor<4x5x3x4xf32>, tensor<1x1x1x4xf32>, tensor<1xi8>) -> tensor<4x5x3x4xf32>
  %3 = "tosa.const"() <{values = dense<[[[[2.125000e+00, -3.750000e-01], [1.125000e+00, -8.750000e-01], [-1.375000e+00, 1.250000e-01], [1.625000e+00, 6.250000e-01]]]]> : tensor<1x1x4x2xf32>}> : () -> tensor<1x1x4x2xf32>
  %4 = "tosa.const"() <{values = dense<[-8.750000e-01, 2.125000e+00, -3.750000e-01, 1.250000e-01, 1.125000e+00, 1.625000e+00, -1.375000e+00, 6.250000e-01]> : tensor<8xf32>}> : () -> tensor<8xf32>
  %5 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %6 = tosa.depthwise_conv2d %2, %3, %4, %5, %5 {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<4x5x3x4xf32>, tensor<1x1x4x2xf32>, tensor<8xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<4x5x3x8xf32>
  return %6 : tensor<4x5x3x8xf32>
}

// CHECK-LABEL: @scale_into_readers_not_if_padding_is_not_shifted(
// CHECK: %[[V0:.*]] = tosa.add %arg0{{.*}} -> tensor<3x4x5x3xf32>
// CHECK: %[[V1:.*]] = tosa.depthwise_conv2d %[[V0]]{{.*}} -> tensor<3x4x5x6xf32>
// CHECK-NEXT: return %[[V1]]
func.func @scale_into_readers_not_if_padding_is_not_shifted(%arg0: tensor<3x4x5x3xf32>) -> tensor<3x4x5x6xf32> {
  %0 = "tosa.const"() <{values = dense<[[[[-1.16666663, 1.500000e+00, 0.166666672]]]]> : tensor<1x1x1x3xf32>}> : () -> tensor<1x1x1x3xf32>
  %1 = tosa.add %arg0, %0 : (tensor<3x4x5x3xf32>, tensor<1x1x1x3xf32>) -> tensor<3x4x5x3xf32>
  %2 = "tosa.const"() <{values = dense<[[[[-0.592592597, 2.29629636], [-0.740740716, 1.55555558], [-1.48148143, 0.444444448]], [[1.11111116, -0.296296299], [2.07407403, 1.85185182], [0.000000e+00, -1.03703701]], [[0.0740740746, -1.18518519], [-0.0740740746, 0.296296299], [1.92592597, 1.77777779]]], [[[0.888888895, 1.4074074], [1.62962961, 0.148148149], [-0.814814806, 0.592592597]], [[-0.444444448, 1.18518519], [2.000000e+00, 0.518518507], [-1.25925922, 1.48148143]], [[-0.666666686, -1.4074074], [-0.518518507, 1.25925922], [2.22222233, -0.222222224]]], [[[-0.148148149, 2.37037039], [2.44444442, 2.14814806], [-0.888888895, -0.962962985]], [[0.962962985, 0.740740716], [-0.370370358, 0.666666686], [1.33333337, 0.222222224]], [[0.370370358, -1.11111116], [1.70370376, -1.33333337], [0.814814806, 1.03703701]]]]> : tensor<3x3x3x2xf32>}> : () -> tensor<3x3x3x2xf32>
  %3 = "tosa.const"() <{values = dense<[-0.666666686, -1.33333337, 0.666666686, 0.000000e+00, 2.000000e+00, 1.33333337]> : tensor<6xf32>}> : () -> tensor<6xf32>
  %4 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %5 = tosa.depthwise_conv2d %1, %2, %3, %4, %4 {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 1, 1>} : (tensor<3x4x5x3xf32>, tensor<3x3x3x2xf32>, tensor<6xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<3x4x5x6xf32>
  return %5 : tensor<3x4x5x6xf32>
}

// CHECK-LABEL: @merge_scales(
// CHECK: %[[V0:.*]] = tosa.mul %arg0{{.*}} -> tensor<5x3xf32>
// CHECK-NEXT: return %[[V0]]
func.func @merge_scales(%arg0: tensor<5x3xf32>) -> tensor<5x3xf32> {
  %0 = "tosa.const"() <{values = dense<[[0.166666672, -1.16666663, 1.500000e+00]]> : tensor<1x3xf32>}> : () -> tensor<1x3xf32>
  %1 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = tosa.mul %0, %arg0, %1 : (tensor<1x3xf32>, tensor<5x3xf32>, tensor<1xi8>) -> tensor<5x3xf32>
  %3 = tosa.mul %2, %0, %1 : (tensor<5x3xf32>, tensor<1x3xf32>, tensor<1xi8>) -> tensor<5x3xf32>
  return %3 : tensor<5x3xf32>
}

// CHECK-LABEL: @merge_scales_not_if_would_expand_the_factors(
// CHECK: %[[V0:.*]] = tosa.mul %arg0{{.*}} -> tensor<3x3xf32>
// CHECK: %[[V1:.*]] = tosa.mul %[[V0]]{{.*}} -> tensor<3x3xf32>
// CHECK-NEXT: return %[[V1]]
func.func @merge_scales_not_if_would_expand_the_factors(%arg0: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %0 = "tosa.const"() <{values = dense<[[0.166666672, 1.500000e+00, -1.16666663]]> : tensor<1x3xf32>}> : () -> tensor<1x3xf32>
  %1 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = tosa.mul %arg0, %0, %1 : (tensor<3x3xf32>, tensor<1x3xf32>, tensor<1xi8>) -> tensor<3x3xf32>
  %3 = "tosa.const"() <{values = dense<[[1.500000e+00], [-1.16666663], [0.166666672]]> : tensor<3x1xf32>}> : () -> tensor<3x1xf32>
  %4 = tosa.mul %2, %3, %1 : (tensor<3x3xf32>, tensor<3x1xf32>, tensor<1xi8>) -> tensor<3x3xf32>
  return %4 : tensor<3x3xf32>
}

// CHECK-LABEL: @gather_scales(
// CHECK: %[[V0:.*]] = tosa.mul %arg0{{.*}} -> tensor<3x3xf32>
// CHECK: %[[V1:.*]] = tosa.add %[[V0]]{{.*}} -> tensor<3x3xf32>
// CHECK-NEXT: %[[V2:.*]] = tosa.transpose %[[V1]]{{.*}} -> tensor<3x3xf32>
// CHECK-NEXT: return %[[V2]]
func.func @gather_scales(%arg0: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %0 = "tosa.const"() <{values = dense<[[0.166666672, 1.500000e+00, -1.16666663]]> : tensor<1x3xf32>}> : () -> tensor<1x3xf32>
  %1 = tosa.add %arg0, %0 : (tensor<3x3xf32>, tensor<1x3xf32>) -> tensor<3x3xf32>
  %2 = tosa.transpose %1 {perms = array<i32: 1, 0>} : (tensor<3x3xf32>) -> tensor<3x3xf32>
  %3 = "tosa.const"() <{values = dense<[[1.500000e+00], [-1.16666663], [0.166666672]]> : tensor<3x1xf32>}> : () -> tensor<3x1xf32>
  %4 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %5 = tosa.mul %2, %3, %4 : (tensor<3x3xf32>, tensor<3x1xf32>, tensor<1xi8>) -> tensor<3x3xf32>
  %6 = tosa.add %3, %5 : (tensor<3x1xf32>, tensor<3x3xf32>) -> tensor<3x3xf32>
  return %6 : tensor<3x3xf32>
}

// CHECK-LABEL: @gather_scales_not_if_would_save_nothing(
// CHECK: %[[V0:.*]] = tosa.add %arg0{{.*}} -> tensor<5x3xf32>
// CHECK-NEXT: %[[V1:.*]] = tosa.transpose %[[V0]]{{.*}} -> tensor<3x5xf32>
// CHECK: %[[V2:.*]] = tosa.mul %[[V1]]{{.*}} -> tensor<3x5xf32>
// CHECK-NEXT: return %[[V2]]
func.func @gather_scales_not_if_would_save_nothing(%arg0: tensor<5x3xf32>) -> tensor<3x5xf32> {
  %0 = "tosa.const"() <{values = dense<[[1.500000e+00, 0.166666672, -1.16666663]]> : tensor<1x3xf32>}> : () -> tensor<1x3xf32>
  %1 = tosa.add %arg0, %0 : (tensor<5x3xf32>, tensor<1x3xf32>) -> tensor<5x3xf32>
  %2 = tosa.transpose %1 {perms = array<i32: 1, 0>} : (tensor<5x3xf32>) -> tensor<3x5xf32>
  %3 = "tosa.const"() <{values = dense<[[-1.16666663], [1.500000e+00], [0.166666672]]> : tensor<3x1xf32>}> : () -> tensor<3x1xf32>
  %4 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %5 = tosa.mul %2, %3, %4 : (tensor<3x5xf32>, tensor<3x1xf32>, tensor<1xi8>) -> tensor<3x5xf32>
  return %5 : tensor<3x5xf32>
}
