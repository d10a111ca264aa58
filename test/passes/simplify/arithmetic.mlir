// RUN: tosa-py-opt %s --tosa-simplify | FileCheck %s

// CHECK-LABEL: @neutral_operand(
// CHECK-NEXT: return %arg0
func.func @neutral_operand(%arg0: tensor<4x4x4xf32>) -> tensor<4x4x4xf32> {
  %0 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1x1x1xf32>}> : () -> tensor<1x1x1xf32>
  %1 = tosa.sub %arg0, %0 : (tensor<4x4x4xf32>, tensor<1x1x1xf32>) -> tensor<4x4x4xf32>
  return %1 : tensor<4x4x4xf32>
}

// CHECK-LABEL: @neutral_operand_not_if_sign_of_zero_matters(
// CHECK: %[[V0:.*]] = tosa.add %arg0{{.*}} -> tensor<3xf32>
// CHECK-NEXT: %[[V1:.*]] = tosa.reciprocal %[[V0]]{{.*}} -> tensor<3xf32>
// CHECK-NEXT: return %[[V1]]
func.func @neutral_operand_not_if_sign_of_zero_matters(%arg0: tensor<3xf32>) -> tensor<3xf32> {
  %0 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %1 = tosa.add %arg0, %0 : (tensor<3xf32>, tensor<1xf32>) -> tensor<3xf32>
  %2 = tosa.reciprocal %1 : (tensor<3xf32>) -> tensor<3xf32>
  return %2 : tensor<3xf32>
}

// CHECK-LABEL: @integer_times_zero(
// CHECK-NEXT: %[[C:.*]] = "tosa.const"
// CHECK-NEXT: return %[[C]]
func.func @integer_times_zero(%arg0: tensor<4x4xi32>) -> tensor<4x4xi32> {
  %0 = "tosa.const"() <{values = dense<0> : tensor<1x1xi32>}> : () -> tensor<1x1xi32>
  %1 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = tosa.mul %arg0, %0, %1 : (tensor<4x4xi32>, tensor<1x1xi32>, tensor<1xi8>) -> tensor<4x4xi32>
  return %2 : tensor<4x4xi32>
}

// CHECK-LABEL: @integer_times_zero_not_if_factor_is_not_zero(
// CHECK: %[[V0:.*]] = tosa.mul %arg0{{.*}} -> tensor<4x4xi32>
// CHECK-NEXT: return %[[V0]]
func.func @integer_times_zero_not_if_factor_is_not_zero(%arg0: tensor<4x4xi32>) -> tensor<4x4xi32> {
  %0 = "tosa.const"() <{values = dense<2> : tensor<1x1xi32>}> : () -> tensor<1x1xi32>
  %1 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = tosa.mul %arg0, %0, %1 : (tensor<4x4xi32>, tensor<1x1xi32>, tensor<1xi8>) -> tensor<4x4xi32>
  return %2 : tensor<4x4xi32>
}

// CHECK-LABEL: @applied_twice(
// CHECK-NEXT: return %arg0
func.func @applied_twice(%arg0: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %1 = tosa.negate %arg0, %0, %0 : (tensor<4x4xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<4x4xf32>
  %2 = tosa.negate %1, %0, %0 : (tensor<4x4xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<4x4xf32>
  return %2 : tensor<4x4xf32>
}

// CHECK-LABEL: @applied_twice_not_if_integer_negate_saturates(
// CHECK: %[[V0:.*]] = tosa.negate %arg0{{.*}} -> tensor<2xi8>
// CHECK-NEXT: %[[V1:.*]] = tosa.negate %[[V0]]{{.*}} -> tensor<2xi8>
// CHECK-NEXT: return %[[V1]]
func.func @applied_twice_not_if_integer_negate_saturates(%arg0: tensor<2xi8>) -> tensor<2xi8> {
  %0 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %1 = tosa.negate %arg0, %0, %0 : (tensor<2xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2xi8>
  %2 = tosa.negate %1, %0, %0 : (tensor<2xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2xi8>
  return %2 : tensor<2xi8>
}

// CHECK-LABEL: @whole_power(
// CHECK: %[[V0:.*]] = tosa.clamp %arg0{{.*}} -> tensor<4x4xf32>
// CHECK: %[[V1:.*]] = tosa.mul %[[V0]]{{.*}} -> tensor<4x4xf32>
// CHECK-NEXT: %[[V2:.*]] = tosa.mul %[[V1]]{{.*}} -> tensor<4x4xf32>
// CHECK-NEXT: return %[[V2]]
func.func @whole_power(%arg0: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = tosa.clamp %arg0 {max_val = 1.500000e+00 : f32, min_val = 5.000000e-01 : f32} : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %1 = "tosa.const"() <{values = dense<3.000000e+00> : tensor<1x1xf32>}> : () -> tensor<1x1xf32>
  %2 = tosa.pow %0, %1 : (tensor<4x4xf32>, tensor<1x1xf32>) -> tensor<4x4xf32>
  return %2 : tensor<4x4xf32>
}

// CHECK-LABEL: @whole_power_not_if_exponent_is_not_whole(
// CHECK: %[[V0:.*]] = tosa.clamp %arg0{{.*}} -> tensor<4x4xf32>
// CHECK: %[[V1:.*]] = tosa.pow %[[V0]]{{.*}} -> tensor<4x4xf32>
// CHECK-NEXT: return %[[V1]]
func.func @whole_power_not_if_exponent_is_not_whole(%arg0: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = tosa.clamp %arg0 {max_val = 1.500000e+00 : f32, min_val = 5.000000e-01 : f32} : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %1 = "tosa.const"() <{values = dense<2.500000e+00> : tensor<1x1xf32>}> : () -> tensor<1x1xf32>
  %2 = tosa.pow %0, %1 : (tensor<4x4xf32>, tensor<1x1xf32>) -> tensor<4x4xf32>
  return %2 : tensor<4x4xf32>
}

// CHECK-LABEL: @decided_select(
// CHECK-NEXT: return %arg0
func.func @decided_select(%arg0: tensor<2x2xf32>, %arg1: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %0 = "tosa.const"() <{values = dense<true> : tensor<1x2xi1>}> : () -> tensor<1x2xi1>
  %1 = tosa.select %0, %arg0, %arg1 : (tensor<1x2xi1>, tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  return %1 : tensor<2x2xf32>
}

// CHECK-LABEL: @decided_select_not_if_condition_is_mixed(
// CHECK: %[[V0:.*]] = tosa.select %{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: return %[[V0]]
func.func @decided_select_not_if_condition_is_mixed(%arg0: tensor<2x2xf32>, %arg1: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %0 = "tosa.const"() <{values = dense<[[true, false]]> : tensor<1x2xi1>}> : () -> tensor<1x2xi1>
  %1 = tosa.select %0, %arg0, %arg1 : (tensor<1x2xi1>, tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  return %1 : tensor<2x2xf32>
}

// CHECK-LABEL: @merge_clamps(
// CHECK: %[[V0:.*]] = tosa.clamp %arg0{{.*}} -> tensor<4x4xf32>
// CHECK-NEXT: return %[[V0]]
func.func @merge_clamps(%arg0: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = "tosa.const"() <{values = dense<1.000000e+00> : tensor<1x1xf32>}> : () -> tensor<1x1xf32>
  %1 = tosa.maximum %0, %arg0 : (tensor<1x1xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  %2 = tosa.minimum %1, %0 : (tensor<4x4xf32>, tensor<1x1xf32>) -> tensor<4x4xf32>
  return %2 : tensor<4x4xf32>
}

// CHECK-LABEL: @merge_clamps_not_if_bound_is_not_one_number(
// CHECK: %[[V0:.*]] = tosa.clamp %arg0{{.*}} -> tensor<3x3xf32>
// CHECK: %[[V1:.*]] = tosa.minimum %{{.*}} -> tensor<3x3xf32>
// CHECK-NEXT: return %[[V1]]
func.func @merge_clamps_not_if_bound_is_not_one_number(%arg0: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %0 = tosa.clamp %arg0 {max_val = 5.000000e+00 : f32, min_val = 3.000000e+00 : f32} : (tensor<3x3xf32>) -> tensor<3x3xf32>
  %1 = "tosa.const"() <{values = dense<[[0.166666672, 1.500000e+00, -1.16666663]]> : tensor<1x3xf32>}> : () -> tensor<1x3xf32>
  %2 = tosa.minimum %1, %0 : (tensor<1x3xf32>, tensor<3x3xf32>) -> tensor<3x3xf32>
  return %2 : tensor<3x3xf32>
}

// CHECK-LABEL: @idle_clamp(
// CHECK-NEXT: return %arg0
func.func @idle_clamp(%arg0: tensor<4x4xi8>) -> tensor<4x4xi8> {
  %0 = tosa.clamp %arg0 {max_val = 127 : i8, min_val = -128 : i8} : (tensor<4x4xi8>) -> tensor<4x4xi8>
  return %0 : tensor<4x4xi8>
}

// CHECK-LABEL: @idle_clamp_not_if_bound_is_tighter(
// CHECK: %[[V0:.*]] = tosa.clamp %arg0{{.*}} -> tensor<4x4xi8>
// CHECK-NEXT: return %[[V0]]
func.func @idle_clamp_not_if_bound_is_tighter(%arg0: tensor<4x4xi8>) -> tensor<4x4xi8> {
  %0 = tosa.clamp %arg0 {max_val = 127 : i8, min_val = -127 : i8} : (tensor<4x4xi8>) -> tensor<4x4xi8>
  return %0 : tensor<4x4xi8>
}

// CHECK-LABEL: @leaky_relu(
// CHECK: %[[V0:.*]] = tosa.mul %arg0{{.*}} -> tensor<4x4xf32>
// CHECK-NEXT: %[[V1:.*]] = tosa.maximum %arg0{{.*}} -> tensor<4x4xf32>
// CHECK-NEXT: return %[[V1]]
func.func @leaky_relu(%arg0: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1x1xf32>}> : () -> tensor<1x1xf32>
  %1 = tosa.greater %arg0, %0 : (tensor<4x4xf32>, tensor<1x1xf32>) -> tensor<4x4xi1>
  %2 = "tosa.const"() <{values = dense<2.500000e-01> : tensor<1x1xf32>}> : () -> tensor<1x1xf32>
  %3 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %4 = tosa.mul %arg0, %2, %3 : (tensor<4x4xf32>, tensor<1x1xf32>, tensor<1xi8>) -> tensor<4x4xf32>
  %5 = tosa.select %1, %arg0, %4 : (tensor<4x4xi1>, tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  return %5 : tensor<4x4xf32>
}

// CHECK-LABEL: @leaky_relu_not_if_slope_above_one(
// CHECK: %[[V0:.*]] = tosa.greater %arg0{{.*}} -> tensor<4x4xi1>
// CHECK: %[[V1:.*]] = tosa.mul %arg0{{.*}} -> tensor<4x4xf32>
// CHECK-NEXT: %[[V2:.*]] = tosa.select %[[V0]]{{.*}} -> tensor<4x4xf32>
// CHECK-NEXT: return %[[V2]]
func.func @leaky_relu_not_if_slope_above_one(%arg0: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1x1xf32>}> : () -> tensor<1x1xf32>
  %1 = tosa.greater %arg0, %0 : (tensor<4x4xf32>, tensor<1x1xf32>) -> tensor<4x4xi1>
  %2 = "tosa.const"() <{values = dense<2.000000e+00> : tensor<1x1xf32>}> : () -> tensor<1x1xf32>
  %3 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %4 = tosa.mul %arg0, %2, %3 : (tensor<4x4xf32>, tensor<1x1xf32>, tensor<1xi8>) -> tensor<4x4xf32>
  %5 = tosa.select %1, %arg0, %4 : (tensor<4x4xi1>, tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  return %5 : tensor<4x4xf32>
}

// CHECK-LABEL: @negate_into_factor(
// CHECK: %[[V0:.*]] = tosa.slice %arg0{{.*}} -> tensor<3x2xf32>
// CHECK: %[[V1:.*]] = tosa.slice %arg0{{.*}} -> tensor<3x2xf32>
// CHECK: %[[V2:.*]] = tosa.concat %[[V0]]{{.*}} -> tensor<3x4xf32>
// CHECK: %[[V3:.*]] = tosa.mul %[[V2]]{{.*}} -> tensor<3x4xf32>
// CHECK-NEXT: return %[[V3]]
func.func @negate_into_factor(%arg0: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %0 = tosa.const_shape  {values = dense<[0, 2]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %1 = tosa.const_shape  {values = dense<[3, 2]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %2 = tosa.slice %arg0, %0, %1 : (tensor<3x4xf32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<3x2xf32>
  %3 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %4 = tosa.negate %2, %3, %3 : (tensor<3x2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<3x2xf32>
  %5 = tosa.const_shape  {values = dense<0> : tensor<2xindex>} : () -> !tosa.shape<2>
  %6 = tosa.slice %arg0, %5, %1 : (tensor<3x4xf32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<3x2xf32>
  %7 = tosa.concat %4, %6 {axis = 1 : i32} : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x4xf32>
  %8 = "tosa.const"() <{values = dense<[[1.500000e+00], [0.166666672], [-1.16666663]]> : tensor<3x1xf32>}> : () -> tensor<3x1xf32>
  %9 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %10 = tosa.mul %7, %8, %9 : (tensor<3x4xf32>, tensor<3x1xf32>, tensor<1xi8>) -> tensor<3x4xf32>
  return %10 : tensor<3x4xf32>
}

// CHECK-LABEL: @negate_into_factor_not_if_factor_is_not_constant(
// CHECK: %[[V0:.*]] = tosa.slice %arg0{{.*}} -> tensor<3x2xf32>
// CHECK: %[[V1:.*]] = tosa.negate %[[V0]]{{.*}} -> tensor<3x2xf32>
// CHECK: %[[V2:.*]] = tosa.slice %arg0{{.*}} -> tensor<3x2xf32>
// CHECK-NEXT: %[[V3:.*]] = tosa.concat %[[V1]]{{.*}} -> tensor<3x4xf32>
// CHECK: %[[V4:.*]] = tosa.mul %[[V3]]{{.*}} -> tensor<3x4xf32>
// CHECK-NEXT: return %[[V4]]
func.func @negate_into_factor_not_if_factor_is_not_constant(%arg0: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %0 = tosa.const_shape  {values = dense<[0, 2]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %1 = tosa.const_shape  {values = dense<[3, 2]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %2 = tosa.slice %arg0, %0, %1 : (tensor<3x4xf32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<3x2xf32>
  %3 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %4 = tosa.negate %2, %3, %3 : (tensor<3x2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<3x2xf32>
  %5 = tosa.const_shape  {values = dense<0> : tensor<2xindex>} : () -> !tosa.shape<2>
  %6 = tosa.slice %arg0, %5, %1 : (tensor<3x4xf32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<3x2xf32>
  %7 = tosa.concat %4, %6 {axis = 1 : i32} : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x4xf32>
  %8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %9 = tosa.mul %7, %arg0, %8 : (tensor<3x4xf32>, tensor<3x4xf32>, tensor<1xi8>) -> tensor<3x4xf32>
  return %9 : tensor<3x4xf32>
}
