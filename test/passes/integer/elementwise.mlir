// RUN: tosa-py-opt %s --tosa-qdq-to-integer=strict -o %t
// RUN: FileCheck %s < %t
// RUN: tosa-py-check %s %t --atol 1

!in = !quant.uniform<i8:f32, 0.05:-3>
!out = !quant.uniform<i8:f32, 0.1:7>

// CHECK-LABEL: @pair_that_agrees_is_nothing
// CHECK-NOT: tosa.
// CHECK: return
func.func @pair_that_agrees_is_nothing(%arg: tensor<64x!in>) -> tensor<64x!in> {
  %x = quant.dcast %arg : tensor<64x!in> to tensor<64xf32>
  %q = quant.qcast %x : tensor<64xf32> to tensor<64x!in>
  return %q : tensor<64x!in>
}

// 0.05 / 0.1 is 2**30 / 2**31.
// CHECK-LABEL: @pair_that_differs_is_one_rescale
// CHECK: dense<1073741824> : tensor<1xi32>
// CHECK-NEXT: dense<31> : tensor<1xi8>
// CHECK-NEXT: dense<-3> : tensor<1xi8>
// CHECK-NEXT: dense<7> : tensor<1xi8>
// CHECK-NEXT: tosa.rescale
// CHECK-NEXT: quant.scast
func.func @pair_that_differs_is_one_rescale(%arg: tensor<64x!in>) -> tensor<64x!out> {
  %x = quant.dcast %arg : tensor<64x!in> to tensor<64xf32>
  %q = quant.qcast %x : tensor<64xf32> to tensor<64x!out>
  return %q : tensor<64x!out>
}

// CHECK-LABEL: @rank_0
// CHECK: tosa.rescale {{.*}} -> tensor<i8>
func.func @rank_0(%arg: tensor<!in>) -> tensor<!out> {
  %x = quant.dcast %arg : tensor<!in> to tensor<f32>
  %q = quant.qcast %x : tensor<f32> to tensor<!out>
  return %q : tensor<!out>
}

// CHECK-LABEL: @quantized_constant_is_folded
// CHECK: dense<[7, 9, -128, 127]> : tensor<4xi8>
// CHECK-NOT: qcast
// CHECK: return
func.func @quantized_constant_is_folded() -> tensor<4x!out> {
  %x = "tosa.const"() <{values = dense<[0.0, 0.21, -100.0, 100.0]> : tensor<4xf32>}> : () -> tensor<4xf32>
  %q = quant.qcast %x : tensor<4xf32> to tensor<4x!out>
  return %q : tensor<4x!out>
}

// CHECK-LABEL: @maximum_and_minimum_are_one_clamp
// CHECK-NOT: tosa.rescale
// CHECK: tosa.clamp %{{.*}} {max_val = 117 : i8, min_val = -3 : i8}
func.func @maximum_and_minimum_are_one_clamp(%arg: tensor<64x!in>) -> tensor<64x!in> {
  %x = quant.dcast %arg : tensor<64x!in> to tensor<64xf32>
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %six = "tosa.const"() <{values = dense<6.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %above = tosa.maximum %zero, %x : (tensor<1xf32>, tensor<64xf32>) -> tensor<64xf32>
  %below = tosa.minimum %above, %six : (tensor<64xf32>, tensor<1xf32>) -> tensor<64xf32>
  %q = quant.qcast %below : tensor<64xf32> to tensor<64x!in>
  return %q : tensor<64x!in>
}

// CHECK-LABEL: @activations_are_added_in_i32
// CHECK: %[[SUM:.*]] = tosa.add {{.*}} -> tensor<8x8xi32>
// CHECK: tosa.rescale %[[SUM]]
func.func @activations_are_added_in_i32(%a: tensor<8x1x!in>, %b: tensor<1x8x!out>) -> tensor<8x8x!out> {
  %x = quant.dcast %a : tensor<8x1x!in> to tensor<8x1xf32>
  %y = quant.dcast %b : tensor<1x8x!out> to tensor<1x8xf32>
  %sum = tosa.add %x, %y : (tensor<8x1xf32>, tensor<1x8xf32>) -> tensor<8x8xf32>
  %q = quant.qcast %sum : tensor<8x8xf32> to tensor<8x8x!out>
  return %q : tensor<8x8x!out>
}

// CHECK-LABEL: @function_of_several_ops_is_one_table
// CHECK-NOT: tosa.mul
// CHECK: tosa.table {{.*}} : (tensor<512xi8>, tensor<256xi8>) -> tensor<512xi8>
// CHECK-NEXT: quant.scast
func.func @function_of_several_ops_is_one_table(%arg: tensor<512x!in>) -> tensor<512x!out> {
  %x = quant.dcast %arg : tensor<512x!in> to tensor<512xf32>
  %gate = tosa.sigmoid %x : (tensor<512xf32>) -> tensor<512xf32>
  %shift = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %y = tosa.mul %x, %gate, %shift : (tensor<512xf32>, tensor<512xf32>, tensor<1xi8>) -> tensor<512xf32>
  %q = quant.qcast %y : tensor<512xf32> to tensor<512x!out>
  return %q : tensor<512x!out>
}

// CHECK-LABEL: @padding_is_the_zero_point
// CHECK: %[[ZP:.*]] = "tosa.const"() <{values = dense<-3> : tensor<1xi8>}>
// CHECK: tosa.pad %{{.*}}, %{{.*}}, %[[ZP]]
func.func @padding_is_the_zero_point(%arg: tensor<4x!in>) -> tensor<7x!in> {
  %x = quant.dcast %arg : tensor<4x!in> to tensor<4xf32>
  %amounts = tosa.const_shape {values = dense<[1, 2]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %y = tosa.pad %x, %amounts, %zero : (tensor<4xf32>, !tosa.shape<2>, tensor<1xf32>) -> tensor<7xf32>
  %q = quant.qcast %y : tensor<7xf32> to tensor<7x!in>
  return %q : tensor<7x!in>
}

// Whether a depthwise convolution is faster is for --tosa-tune to say.
// CHECK-LABEL: @sum_over_an_image_stays_two_sums
// CHECK: %[[ROWS:.*]] = tosa.reduce_sum {{.*}} -> tensor<1x4x3x1xi32>
// CHECK-NEXT: tosa.reduce_sum %[[ROWS]] {{.*}} -> tensor<1x4x1x1xi32>
func.func @sum_over_an_image_stays_two_sums(%arg: tensor<1x4x3x2x!in>) -> tensor<1x4x1x1x!out> {
  %x = quant.dcast %arg : tensor<1x4x3x2x!in> to tensor<1x4x3x2xf32>
  %rows = tosa.reduce_sum %x {axis = 3 : i32} : (tensor<1x4x3x2xf32>) -> tensor<1x4x3x1xf32>
  %sum = tosa.reduce_sum %rows {axis = 2 : i32} : (tensor<1x4x3x1xf32>) -> tensor<1x4x1x1xf32>
  %q = quant.qcast %sum : tensor<1x4x1x1xf32> to tensor<1x4x1x1x!out>
  return %q : tensor<1x4x1x1x!out>
}

// CHECK-LABEL: @sum_along_one_axis_is_in_i32
// CHECK: tosa.reduce_sum {{.*}} -> tensor<8x1xi32>
func.func @sum_along_one_axis_is_in_i32(%arg: tensor<8x3x!in>) -> tensor<8x1x!out> {
  %x = quant.dcast %arg : tensor<8x3x!in> to tensor<8x3xf32>
  %sum = tosa.reduce_sum %x {axis = 1 : i32} : (tensor<8x3xf32>) -> tensor<8x1xf32>
  %q = quant.qcast %sum : tensor<8x1xf32> to tensor<8x1x!out>
  return %q : tensor<8x1x!out>
}

// CHECK-LABEL: @argmax_reads_the_integers
// CHECK: tosa.argmax {{.*}} : (tensor<4x50xi8>)
func.func @argmax_reads_the_integers(%arg: tensor<4x50x!in>) -> tensor<4xi32> {
  %x = quant.dcast %arg : tensor<4x50x!in> to tensor<4x50xf32>
  %best = tosa.argmax %x {axis = 1 : i32} : (tensor<4x50xf32>) -> tensor<4xi32>
  return %best : tensor<4xi32>
}
