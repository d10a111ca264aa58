// RUN: tosa-py-opt %s --tosa-qdq-to-integer=integer-io --remarks-filter=integer --verify-diagnostics -o %t
// RUN: FileCheck %s < %t
// RUN: tosa-py-check %s %t --atol 0.005
// RUN: tosa-py-opt %t --tosa-qdq-to-integer=integer-io | diff - %t
// RUN: tosa-py-opt %s -p 'builtin.module(func.func(tosa-qdq-to-integer{integer-io}))' | diff - %t

!in = !quant.uniform<i8:f32, 0.0625:-3>
!other = !quant.uniform<i8:f32, 0.125:7>
!narrow = !quant.uniform<i8<-5:5>:f32, 0.0625:-3>

// CHECK-LABEL: @both_ends
// CHECK-SAME: (%arg0: tensor<2x8xi8> {my.name = "x", tosa_py.scale = 6.250000e-02 : f64, tosa_py.zero_point = -3 : i64})
// CHECK-SAME: -> (tensor<8x2xi8> {tosa_py.scale = 6.250000e-02 : f64, tosa_py.zero_point = -3 : i64})
// CHECK-NEXT: tosa.transpose %arg0
// CHECK-NEXT: return
func.func @both_ends(%arg: tensor<2x8xf32> {my.name = "x"}) -> tensor<8x2xf32> {
  %moved = tosa.transpose %arg {perms = array<i32: 1, 0>} : (tensor<2x8xf32>) -> tensor<8x2xf32>
  %q = quant.qcast %moved : tensor<8x2xf32> to tensor<8x2x!in>
  %x = quant.dcast %q : tensor<8x2x!in> to tensor<8x2xf32>
  return %x : tensor<8x2xf32>
}

// The range of tanh, 2, is spread over 254 steps.
// CHECK-LABEL: @result_without_a_quantize_gets_a_scale
// CHECK-SAME: -> (tensor<64xi8> {tosa_py.scale = 0.00787
// CHECK: tosa.table %arg0
func.func @result_without_a_quantize_gets_a_scale(%arg: tensor<64xf32>) -> tensor<64xf32> {
  %q = quant.qcast %arg : tensor<64xf32> to tensor<64x!in>
  %x = quant.dcast %q : tensor<64x!in> to tensor<64xf32>
  %y = tosa.tanh %x : (tensor<64xf32>) -> tensor<64xf32>
  return %y : tensor<64xf32>
}

// CHECK-LABEL: @narrow_range_is_still_enforced
// CHECK: tosa.clamp %arg0 {max_val = 5 : i8, min_val = -5 : i8}
func.func @narrow_range_is_still_enforced(%arg: tensor<64xf32>) -> tensor<64xf32> {
  %q = quant.qcast %arg : tensor<64xf32> to tensor<64x!narrow>
  %x = quant.dcast %q : tensor<64x!narrow> to tensor<64xf32>
  return %x : tensor<64xf32>
}

// CHECK-LABEL: @argument_that_is_also_read_as_float
// CHECK-SAME: (%arg0: tensor<4xf32>) -> tensor<4xf32>
func.func @argument_that_is_also_read_as_float(%arg: tensor<4xf32>) -> tensor<4xf32> {
  %q = quant.qcast %arg : tensor<4xf32> to tensor<4x!in>
  %x = quant.dcast %q : tensor<4x!in> to tensor<4xf32>
  // expected-remark @+2 {{argument 0 stays in float at tosa.add: it reads the argument without a Q}}
  // expected-remark @+1 {{result 0 stays in float at tosa.add: an operand is not quantized}}
  %sum = tosa.add %x, %arg : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %sum : tensor<4xf32>
}

// CHECK-LABEL: @argument_with_two_scales
// CHECK-SAME: (%arg0: tensor<4xf32>)
// expected-remark @+1 {{argument 0 stays in float: its Qs differ}}
func.func @argument_with_two_scales(%arg: tensor<4xf32>) -> (tensor<4x!in>, tensor<4x!other>) {
  %one = quant.qcast %arg : tensor<4xf32> to tensor<4x!in>
  %other = quant.qcast %arg : tensor<4xf32> to tensor<4x!other>
  return %one, %other : tensor<4x!in>, tensor<4x!other>
}

// CHECK-LABEL: func.func @called
// CHECK-SAME: (%arg0: tensor<4xf32>) -> tensor<4xf32>
// expected-remark @+1 {{signature stays in float: the module refers to this function}}
func.func @called(%arg: tensor<4xf32>) -> tensor<4xf32> {
  %q = quant.qcast %arg : tensor<4xf32> to tensor<4x!in>
  %x = quant.dcast %q : tensor<4x!in> to tensor<4xf32>
  return %x : tensor<4xf32>
}

func.func @caller(%arg: tensor<4xf32>) -> tensor<4xf32> {
  %x = call @called(%arg) : (tensor<4xf32>) -> tensor<4xf32>
  return %x : tensor<4xf32>
}
