// RUN: tosa-py-opt %s --tosa-qdq-to-integer --remarks-filter=integer --verify-diagnostics -o %t
// RUN: tosa-py-opt %s | diff - %t
// RUN: not tosa-py-opt %s --tosa-qdq-to-integer=strict 2>&1 | FileCheck %s
// CHECK: declined.mlir:{{[0-9]+}}:{{[0-9]+}}: error: region stays in float at tosa.reduce_product

!in = !quant.uniform<i8:f32, 0.05:-3>
!out = !quant.uniform<i8:f32, 0.1:7>
!wide = !quant.uniform<i16:f32, 0.01>
!fine = !quant.uniform<i16:f32, 0.00003>
!half = !quant.uniform<i8:f16, 0.05>

func.func @op_without_an_integer_form(%arg: tensor<4x!in>) -> tensor<1x!out> {
  %x = quant.dcast %arg : tensor<4x!in> to tensor<4xf32>
  // expected-remark @+1 {{region stays in float at tosa.reduce_product: it has no integer form}}
  %product = tosa.reduce_product %x {axis = 0 : i32} : (tensor<4xf32>) -> tensor<1xf32>
  %y = tosa.tanh %product : (tensor<1xf32>) -> tensor<1xf32>
  %q = quant.qcast %y : tensor<1xf32> to tensor<1x!out>
  return %q : tensor<1x!out>
}

func.func @float_operand(%arg: tensor<4x!in>, %y: tensor<4xf32>) -> tensor<4x!out> {
  %x = quant.dcast %arg : tensor<4x!in> to tensor<4xf32>
  // expected-remark @+1 {{an operand is not quantized}}
  %sum = tosa.add %x, %y : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %q = quant.qcast %sum : tensor<4xf32> to tensor<4x!out>
  return %q : tensor<4x!out>
}

func.func @float_weights(%arg: tensor<1x2x2x!in>) -> tensor<1x2x2x!out> {
  %x = quant.dcast %arg : tensor<1x2x2x!in> to tensor<1x2x2xf32>
  %w = "tosa.const"() <{values = dense<0.3> : tensor<1x2x2xf32>}> : () -> tensor<1x2x2xf32>
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  // expected-remark @+1 {{its weights are not quantized}}
  %y = tosa.matmul %x, %w, %zero, %zero : (tensor<1x2x2xf32>, tensor<1x2x2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x2x2xf32>
  %q = quant.qcast %y : tensor<1x2x2xf32> to tensor<1x2x2x!out>
  return %q : tensor<1x2x2x!out>
}

func.func @sum_of_unknown_length(%arg: tensor<?x!in>) -> tensor<1x!out> {
  %x = quant.dcast %arg : tensor<?x!in> to tensor<?xf32>
  // expected-remark @+1 {{the number of terms is dynamic}}
  %sum = tosa.reduce_sum %x {axis = 0 : i32} : (tensor<?xf32>) -> tensor<1xf32>
  %q = quant.qcast %sum : tensor<1xf32> to tensor<1x!out>
  return %q : tensor<1x!out>
}

func.func @unranked(%arg: tensor<*x!in>) -> tensor<*x!out> {
  // expected-remark @+2 {{a tensor has no rank}}
  %x = quant.dcast %arg : tensor<*x!in> to tensor<*xf32>
  %q = quant.qcast %x : tensor<*xf32> to tensor<*x!out>
  return %q : tensor<*x!out>
}

func.func @function_that_no_table_follows(%arg: tensor<4x!wide>) -> tensor<4x!fine> {
  %x = quant.dcast %arg : tensor<4x!wide> to tensor<4xf32>
  %y = tosa.sin %x : (tensor<4xf32>) -> tensor<4xf32>
  // expected-remark @+1 {{integer ops could be off by}}
  %q = quant.qcast %y : tensor<4xf32> to tensor<4x!fine>
  return %q : tensor<4x!fine>
}

func.func @nan_that_a_later_op_ignores(%arg: tensor<4x!in>) -> tensor<1x!out> {
  %x = quant.dcast %arg : tensor<4x!in> to tensor<4xf32>
  %y = tosa.rsqrt %x : (tensor<4xf32>) -> tensor<4xf32>
  // expected-remark @+1 {{its input may be NaN, which it turns into a number}}
  %z = tosa.reduce_max %y {axis = 0 : i32, nan_mode = IGNORE} : (tensor<4xf32>) -> tensor<1xf32>
  %q = quant.qcast %z : tensor<1xf32> to tensor<1x!out>
  return %q : tensor<1x!out>
}

func.func @half_precision(%arg: tensor<4x!half>) -> tensor<4x!half> {
  // expected-remark @+1 {{it computes in f16}}
  %x = quant.dcast %arg : tensor<4x!half> to tensor<4xf16>
  %y = tosa.tanh %x : (tensor<4xf16>) -> tensor<4xf16>
  %q = quant.qcast %y : tensor<4xf16> to tensor<4x!half>
  return %q : tensor<4x!half>
}

func.func @result_without_a_quantize(%arg: tensor<4x!in>) -> tensor<4xf32> {
  %x = quant.dcast %arg : tensor<4x!in> to tensor<4xf32>
  %y = tosa.tanh %x : (tensor<4xf32>) -> tensor<4xf32>
  // expected-remark @+1 {{result 0 stays in float: no Q ends it}}
  return %y : tensor<4xf32>
}

func.func @first_quantize_and_last_dequantize_are_no_regions(%arg: tensor<4xf32>) -> tensor<4xf32> {
  %q = quant.qcast %arg : tensor<4xf32> to tensor<4x!in>
  %x = quant.dcast %q : tensor<4x!in> to tensor<4xf32>
  return %x : tensor<4xf32>
}
