// RUN: tosa-py-opt %s --tosa-reduce-transposes | FileCheck %s
// RUN: tosa-py-opt %s --tosa-minimize-transposes | FileCheck %s
// RUN: tosa-py-opt %s -p 'builtin.module(func.func(tosa-reduce-transposes))' -o %t && FileCheck %s < %t
// RUN: tosa-py-check %s %t --function i1 --function f8E4M3FN --function arith_constant \
// RUN:   --function resource --function same_resource --function per_axis --function two_orders

// CHECK-LABEL: @i1
// CHECK-NEXT{LITERAL}: dense<[[true, true], [false, true], [false, false]]> : tensor<3x2xi1>
// CHECK-NEXT: return
func.func @i1() -> tensor<3x2xi1> {
  %0 = "tosa.const"() <{values = dense<[[true, false, false], [true, true, false]]> : tensor<2x3xi1>}> : () -> tensor<2x3xi1>
  %1 = tosa.transpose %0 {perms = array<i32: 1, 0>} : (tensor<2x3xi1>) -> tensor<3x2xi1>
  return %1 : tensor<3x2xi1>
}

// CHECK-LABEL: @i4
// CHECK-NEXT{LITERAL}: dense<[[1, -1], [-8, 5], [7, 0]]> : tensor<3x2xi4>
// CHECK-NEXT: return
func.func @i4() -> tensor<3x2xi4> {
  %0 = "tosa.const"() <{values = dense<[[1, -8, 7], [-1, 5, 0]]> : tensor<2x3xi4>}> : () -> tensor<2x3xi4>
  %1 = tosa.transpose %0 {perms = array<i32: 1, 0>} : (tensor<2x3xi4>) -> tensor<3x2xi4>
  return %1 : tensor<3x2xi4>
}

// CHECK-LABEL: @i48
// CHECK-NEXT{LITERAL}: dense<[[1, 140737488355327], [-140737488355328, -5], [3, 6]]> : tensor<3x2xi48>
// CHECK-NEXT: return
func.func @i48() -> tensor<3x2xi48> {
  %0 = "tosa.const"() <{values = dense<[[1, -140737488355328, 3], [140737488355327, -5, 6]]> : tensor<2x3xi48>}> : () -> tensor<2x3xi48>
  %1 = tosa.transpose %0 {perms = array<i32: 1, 0>} : (tensor<2x3xi48>) -> tensor<3x2xi48>
  return %1 : tensor<3x2xi48>
}

// CHECK-LABEL: @bf16
// CHECK-NEXT{LITERAL}: dense<[[1.000000e+00, -0.000000e+00], [0x7FC1, 5.000000e+00], [3.000000e+00, 6.000000e+00]]> : tensor<3x2xbf16>
// CHECK-NEXT: return
func.func @bf16() -> tensor<3x2xbf16> {
  %0 = "tosa.const"() <{values = dense<[[1.0, 0x7FC1, 3.0], [-0.0, 5.0, 6.0]]> : tensor<2x3xbf16>}> : () -> tensor<2x3xbf16>
  %1 = tosa.transpose %0 {perms = array<i32: 1, 0>} : (tensor<2x3xbf16>) -> tensor<3x2xbf16>
  return %1 : tensor<3x2xbf16>
}

// CHECK-LABEL: @f8E4M3FN
// CHECK-NEXT{LITERAL}: dense<[[1.000000e+00, 4.000000e+00], [2.000000e+00, 5.000000e+00], [3.000000e+00, 6.000000e+00]]> : tensor<3x2xf8E4M3FN>
// CHECK-NEXT: return
func.func @f8E4M3FN() -> tensor<3x2xf8E4M3FN> {
  %0 = "tosa.const"() <{values = dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf8E4M3FN>}> : () -> tensor<2x3xf8E4M3FN>
  %1 = tosa.transpose %0 {perms = array<i32: 1, 0>} : (tensor<2x3xf8E4M3FN>) -> tensor<3x2xf8E4M3FN>
  return %1 : tensor<3x2xf8E4M3FN>
}

// CHECK-LABEL: @f64
// CHECK-NEXT{LITERAL}: dense<[[1.000000e+00, 4.000000e+00], [0x7FF0000000000001, 5.000000e+00], [3.000000e+00, 6.000000e+00]]> : tensor<3x2xf64>
// CHECK-NEXT: return
func.func @f64() -> tensor<3x2xf64> {
  %0 = "tosa.const"() <{values = dense<[[1.0, 0x7FF0000000000001, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf64>}> : () -> tensor<2x3xf64>
  %1 = tosa.transpose %0 {perms = array<i32: 1, 0>} : (tensor<2x3xf64>) -> tensor<3x2xf64>
  return %1 : tensor<3x2xf64>
}

// CHECK-LABEL: @long_i1_splat
// CHECK-NEXT: dense<true> : tensor<5x4xi1>
// CHECK-NEXT: return
func.func @long_i1_splat() -> tensor<5x4xi1> {
  %0 = "tosa.const"() <{values = dense<true> : tensor<4x5xi1>}> : () -> tensor<4x5xi1>
  %1 = tosa.transpose %0 {perms = array<i32: 1, 0>} : (tensor<4x5xi1>) -> tensor<5x4xi1>
  return %1 : tensor<5x4xi1>
}

// CHECK-LABEL: @arith_constant
// CHECK-NEXT{LITERAL}: arith.constant {note} dense<[[1, 3], [2, 4]]>
// CHECK-NEXT: return
func.func @arith_constant() -> tensor<2x2xi32> {
  %0 = arith.constant {note} dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %1 = tosa.transpose %0 {perms = array<i32: 1, 0>} : (tensor<2x2xi32>) -> tensor<2x2xi32>
  return %1 : tensor<2x2xi32>
}

// CHECK-LABEL: @per_axis
// CHECK-NEXT{LITERAL}: dense<[[1, 3], [2, 4]]> : tensor<2x2xi8>}> : () -> tensor<2x2x!quant.uniform<i8:f32:1,
// CHECK-NEXT: quant.dcast
// CHECK-NEXT: return
!weights = tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.01}>>
func.func @per_axis() -> tensor<2x2xf32> {
  %0 = "tosa.const"() <{values = dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>}> : () -> !weights
  %1 = quant.dcast %0 : !weights to tensor<2x2xf32>
  %2 = tosa.transpose %1 {perms = array<i32: 1, 0>} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return %2 : tensor<2x2xf32>
}

// CHECK-LABEL: @resource_of_a_per_axis_type
// CHECK-NEXT: dense_resource<q_as_2x2> : tensor<2x2x!quant.uniform<i8:f32:1,
func.func @resource_of_a_per_axis_type() -> tensor<2x2xf32> {
  %0 = "tosa.const"() <{values = dense_resource<q> : !weights}> : () -> !weights
  %1 = quant.dcast %0 : !weights to tensor<2x2xf32>
  %2 = tosa.transpose %1 {perms = array<i32: 1, 0>} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return %2 : tensor<2x2xf32>
}

// CHECK-LABEL: @two_orders
// CHECK-NEXT{LITERAL}: dense<[[1, 2], [3, 4]]>
// CHECK-NEXT{LITERAL}: dense<[[1, 3], [2, 4]]>
// CHECK-NEXT: return %0, %1
func.func @two_orders() -> (tensor<2x2xi32>, tensor<2x2xi32>) {
  %0 = "tosa.const"() <{values = dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>}> : () -> tensor<2x2xi32>
  %1 = tosa.transpose %0 {perms = array<i32: 1, 0>} : (tensor<2x2xi32>) -> tensor<2x2xi32>
  return %0, %1 : tensor<2x2xi32>, tensor<2x2xi32>
}

// CHECK-LABEL: @without_data
// CHECK-NEXT: dense_resource<__elided__> : tensor<2x3xf32>
// CHECK-NEXT: tosa.transpose
func.func @without_data() -> tensor<3x2xf32> {
  %0 = "tosa.const"() <{values = dense_resource<__elided__> : tensor<2x3xf32>}> : () -> tensor<2x3xf32>
  %1 = tosa.transpose %0 {perms = array<i32: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}

// CHECK-LABEL: @resource
// CHECK-NEXT: dense_resource<w_as_3x2> : tensor<3x2xi8>
func.func @resource() -> tensor<3x2xi8> {
  %0 = "tosa.const"() <{values = dense_resource<w> : tensor<2x3xi8>}> : () -> tensor<2x3xi8>
  %1 = tosa.transpose %0 {perms = array<i32: 1, 0>} : (tensor<2x3xi8>) -> tensor<3x2xi8>
  return %1 : tensor<3x2xi8>
}

// The two functions share one permuted copy, and the old blob is gone.
// CHECK-LABEL: @same_resource
// CHECK-NEXT: dense_resource<w_as_3x2> : tensor<3x2xi8>
// CHECK: builtin: {
// CHECK-NEXT: q_as_2x2: "0x0100000001030204"
// CHECK-NEXT: w_as_3x2: "0x01000000010402050306"
// CHECK-NEXT: }
func.func @same_resource() -> tensor<3x2xi8> {
  %0 = "tosa.const"() <{values = dense_resource<w> : tensor<2x3xi8>}> : () -> tensor<2x3xi8>
  %1 = tosa.transpose %0 {perms = array<i32: 1, 0>} : (tensor<2x3xi8>) -> tensor<3x2xi8>
  return %1 : tensor<3x2xi8>
}

{-# dialect_resources: { builtin: { q: "0x0100000001020304", w: "0x01000000010203040506" } } #-}
