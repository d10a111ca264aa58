// RUN: tosa-py-opt %s --tosa-tune=target=ethos-u85 -o %t && FileCheck %s --check-prefixes=CHECK,U85 < %t
// RUN: tosa-py-check %s %t
// RUN: tosa-py-opt %s --tosa-tune=target=%S/Inputs/fast-copies.toml -o %t && FileCheck %s --check-prefixes=CHECK,COPIES < %t
// RUN: tosa-py-check %s %t

// CHECK-LABEL: @an_image_is_summed_by_the_cheaper_unit
// U85: tosa.transpose {{.*}} -> tensor<1x32x48xi8>
// U85: tosa.reduce_sum {{.*}}axis = 2 {{.*}} -> tensor<1x32x1xi32>
// COPIES: tosa.depthwise_conv2d %arg0, {{.*}} tensor<6x8x32x1xi8>, {{.*}} -> tensor<1x1x1x32xi32>
func.func @an_image_is_summed_by_the_cheaper_unit(%x: tensor<1x6x8x32xi8>) -> tensor<1x1x1x32xi32> {
  %w_m = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %w_s = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %w_i = "tosa.const"() <{values = dense<-7> : tensor<1xi8>}> : () -> tensor<1xi8>
  %w_o = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %w = tosa.rescale %x, %w_m, %w_s, %w_i, %w_o {scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false} : (tensor<1x6x8x32xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<1x6x8x32xi32>
  %0 = tosa.reduce_sum %w {axis = 1 : i32} : (tensor<1x6x8x32xi32>) -> tensor<1x1x8x32xi32>
  %1 = tosa.reduce_sum %0 {axis = 2 : i32} : (tensor<1x1x8x32xi32>) -> tensor<1x1x1x32xi32>
  return %1 : tensor<1x1x1x32xi32>
}

// CHECK-LABEL: @a_few_pixels_would_not_fill_a_block
// CHECK: tosa.depthwise_conv2d %arg0, {{.*}} -> tensor<1x1x1x32xi48>
func.func @a_few_pixels_would_not_fill_a_block(%x: tensor<1x2x3x32xi16>) -> tensor<1x1x1x32xi32> {
  %w_m = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %w_s = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %w_i = "tosa.const"() <{values = dense<0> : tensor<1xi16>}> : () -> tensor<1xi16>
  %w_o = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %w = tosa.rescale %x, %w_m, %w_s, %w_i, %w_o {scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false} : (tensor<1x2x3x32xi16>, tensor<1xi32>, tensor<1xi8>, tensor<1xi16>, tensor<1xi32>) -> tensor<1x2x3x32xi32>
  %0 = tosa.reduce_sum %w {axis = 2 : i32} : (tensor<1x2x3x32xi32>) -> tensor<1x2x1x32xi32>
  %1 = tosa.reduce_sum %0 {axis = 1 : i32} : (tensor<1x2x1x32xi32>) -> tensor<1x1x1x32xi32>
  return %1 : tensor<1x1x1x32xi32>
}

// CHECK-LABEL: @channels_first_need_no_transpose
// U85-NOT: tosa.transpose
// U85: tosa.reduce_sum {{.*}} (tensor<2x5x48xi32>) -> tensor<2x5x1xi32>
func.func @channels_first_need_no_transpose(%x: tensor<2x5x6x8xi8>) -> tensor<2x5x1x1xi32> {
  %w_m = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %w_s = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %w_i = "tosa.const"() <{values = dense<-7> : tensor<1xi8>}> : () -> tensor<1xi8>
  %w_o = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %w = tosa.rescale %x, %w_m, %w_s, %w_i, %w_o {scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false} : (tensor<2x5x6x8xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<2x5x6x8xi32>
  %0 = tosa.reduce_sum %w {axis = 3 : i32} : (tensor<2x5x6x8xi32>) -> tensor<2x5x6x1xi32>
  %1 = tosa.reduce_sum %0 {axis = 2 : i32} : (tensor<2x5x6x1xi32>) -> tensor<2x5x1x1xi32>
  return %1 : tensor<2x5x1x1xi32>
}

// CHECK-LABEL: @channels_between_the_summed_axes
// U85: tosa.transpose {{.*}} -> tensor<2x12x20xi8>
// U85: tosa.reduce_sum {{.*}} (tensor<2x3x80xi32>) -> tensor<2x3x1xi32>
func.func @channels_between_the_summed_axes(%x: tensor<2x20x3x4xi8>) -> tensor<2x1x3x1xi32> {
  %w_m = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %w_s = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %w_i = "tosa.const"() <{values = dense<-7> : tensor<1xi8>}> : () -> tensor<1xi8>
  %w_o = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %w = tosa.rescale %x, %w_m, %w_s, %w_i, %w_o {scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false} : (tensor<2x20x3x4xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<2x20x3x4xi32>
  %0 = tosa.reduce_sum %w {axis = 1 : i32} : (tensor<2x20x3x4xi32>) -> tensor<2x1x3x4xi32>
  %1 = tosa.reduce_sum %0 {axis = 3 : i32} : (tensor<2x1x3x4xi32>) -> tensor<2x1x3x1xi32>
  return %1 : tensor<2x1x3x1xi32>
}

// CHECK-LABEL: @the_narrow_input_of_a_sum_is_transposed
// CHECK: tosa.transpose {{.*}} -> tensor<2x7x9xi8>
// CHECK: tosa.reduce_sum {{.*}}axis = 2
func.func @the_narrow_input_of_a_sum_is_transposed(%x: tensor<2x9x7xi8>) -> tensor<2x1x7xi32> {
  %w_m = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %w_s = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %w_i = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %w_o = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %w = tosa.rescale %x, %w_m, %w_s, %w_i, %w_o {scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false} : (tensor<2x9x7xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<2x9x7xi32>
  %0 = tosa.reduce_sum %w {axis = 1 : i32} : (tensor<2x9x7xi32>) -> tensor<2x1x7xi32>
  return %0 : tensor<2x1x7xi32>
}

// CHECK-LABEL: @a_sum_along_the_last_axis_stays
// CHECK-NOT: tosa.transpose
// CHECK: tosa.reduce_sum {{.*}} -> tensor<2x9x1xi32>
func.func @a_sum_along_the_last_axis_stays(%x: tensor<2x9x7xi8>) -> tensor<2x9x1xi32> {
  %w_m = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %w_s = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %w_i = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %w_o = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %w = tosa.rescale %x, %w_m, %w_s, %w_i, %w_o {scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false} : (tensor<2x9x7xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<2x9x7xi32>
  %0 = tosa.reduce_sum %w {axis = 2 : i32} : (tensor<2x9x7xi32>) -> tensor<2x9x1xi32>
  return %0 : tensor<2x9x1xi32>
}
