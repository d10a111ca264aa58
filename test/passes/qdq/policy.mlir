// Each line of the policies. The spelling does not matter to them, so the shortest is used.
// RUN: tosa-py-opt %s --tosa-strip-qdq --remarks-filter=strip --verify-diagnostics -o %t
// RUN: FileCheck %s < %t
// RUN: tosa-py-opt %t --tosa-strip-qdq | diff - %t
// RUN: tosa-py-check %s %t --atol 0.05

!f = tensor<1x2x2xf32>
!q8 = tensor<1x2x2x!quant.uniform<i8:f32, 0.015625:3>>
!q16 = tensor<1x2x2x!quant.uniform<i16:f32, 0.0001:3>>
!h = tensor<1x2x2xf16>
!hq8 = tensor<1x2x2x!quant.uniform<i8:f16, 0.015625:3>>
!two = tensor<2x2x2xf32>
!zp = tensor<1xf32>
!shift = tensor<1xi8>

// A DQ of a constant stays, at any width.

// CHECK-LABEL: @sixteen_bit_constant_stays(
// CHECK: quant.qcast
// CHECK: quant.dcast
func.func @sixteen_bit_constant_stays(%x: !f) -> !f {
  %c = "tosa.const"() <{values = dense<[[[0.1, 0.2], [0.3, -0.4]]]> : !f}> : () -> !f
  // expected-remark@+1 {{16-bit Q stays: it quantizes a constant}}
  %q = quant.qcast %c : !f to !q16
  %d = quant.dcast %q : !q16 to !f
  %r = tosa.sub %x, %d : (!f, !f) -> !f
  return %r : !f
}

// CHECK-LABEL: @moved_constant_stays(
// CHECK: quant.qcast
// CHECK: quant.dcast
func.func @moved_constant_stays(%x: !f) -> !f {
  %c = "tosa.const"() <{values = dense<[[[0.1, 0.2], [0.3, -0.4]]]> : !f}> : () -> !f
  %t = tosa.transpose %c {perms = array<i32: 0, 2, 1>} : (!f) -> !f
  // expected-remark@+1 {{8-bit Q stays: it quantizes a constant}}
  %q = quant.qcast %t : !f to !q8
  %d = quant.dcast %q : !q8 to !f
  %r = tosa.sub %x, %d : (!f, !f) -> !f
  return %r : !f
}

// CHECK-LABEL: @activation_minus_constant_goes(
// CHECK-NOT: quant.
// CHECK: return
func.func @activation_minus_constant_goes(%x: !f) -> !f {
  %c = "tosa.const"() <{values = dense<[[[0.1, 0.2], [0.3, -0.4]]]> : !f}> : () -> !f
  %s = tosa.sub %x, %c : (!f, !f) -> !f
  %q = quant.qcast %s : !f to !q16
  %d = quant.dcast %q : !q16 to !f
  return %d : !f
}

// Integers that leave, come in, or meet an integer op stay.

// CHECK-LABEL: @q_that_is_a_result_stays(
// CHECK: quant.qcast
// CHECK: quant.dcast
func.func @q_that_is_a_result_stays(%x: !f) -> (!q16, !f) {
  // expected-remark@+1 {{16-bit Q stays: its integers leave the function}}
  %q = quant.qcast %x : !f to !q16
  %d = quant.dcast %q : !q16 to !f
  return %q, %d : !q16, !f
}

// CHECK-LABEL: @q_that_feeds_an_integer_op_stays(
// CHECK: %[[Q:.*]] = quant.qcast
// CHECK-NEXT: quant.dcast %[[Q]]
// CHECK-NEXT: %[[R:.*]] = tosa.reverse %[[Q]]
// CHECK-NEXT: quant.dcast %[[R]]
func.func @q_that_feeds_an_integer_op_stays(%x: !f) -> (!f, !f) {
  // expected-remark@+1 {{16-bit Q stays: its integers feed tosa.reverse}}
  %q = quant.qcast %x : !f to !q16
  %d = quant.dcast %q : !q16 to !f
  %r = tosa.reverse %q {axis = 1 : i32} : (!q16) -> !q16
  %e = quant.dcast %r : !q16 to !f
  return %d, %e : !f, !f
}

// CHECK-LABEL: @dq_of_an_argument_stays(
// CHECK-NEXT: quant.dcast %arg0
func.func @dq_of_an_argument_stays(%x: !q16) -> !f {
  %d = quant.dcast %x : !q16 to !f
  return %d : !f
}

// CHECK-LABEL: @transpose_is_no_integer_op(
// CHECK-NEXT: %[[C:.*]] = tosa.clamp %arg0
// CHECK-NEXT: %[[T:.*]] = tosa.transpose %[[C]]
// CHECK-NEXT: return %[[T]]
func.func @transpose_is_no_integer_op(%x: !f) -> !f {
  %q = quant.qcast %x : !f to !q16
  %t = tosa.transpose %q {perms = array<i32: 0, 2, 1>} : (!q16) -> !q16
  %d = quant.dcast %t : !q16 to !f
  return %d : !f
}

// Other 16-bit pairs go, also where 8-bit ones stay.

// CHECK-LABEL: @sixteen_bits_before_matmul_go(
// CHECK-NOT: quant.
// CHECK: return
func.func @sixteen_bits_before_matmul_go(%x: !f, %y: !f) -> !f {
  %zp = "tosa.const"() <{values = dense<0.0> : !zp}> : () -> !zp
  %q = quant.qcast %x : !f to !q16
  %d = quant.dcast %q : !q16 to !f
  %r = tosa.matmul %d, %y, %zp, %zp : (!f, !f, !zp, !zp) -> !f
  return %r : !f
}

// CHECK-LABEL: @eight_bits_before_matmul_stay(
// CHECK: quant.qcast
// CHECK: quant.dcast
func.func @eight_bits_before_matmul_stay(%x: !f, %y: !f) -> !f {
  %zp = "tosa.const"() <{values = dense<0.0> : !zp}> : () -> !zp
  // expected-remark@+1 {{8-bit Q stays: it feeds a convolution or matmul}}
  %q = quant.qcast %x : !f to !q8
  %d = quant.dcast %q : !q8 to !f
  %r = tosa.matmul %d, %y, %zp, %zp : (!f, !f, !zp, !zp) -> !f
  return %r : !f
}

// Between a softmax and a matmul or convolution.

// CHECK-LABEL: @softmax_to_matmul_goes(
// CHECK-NOT: quant.
// CHECK: return
func.func @softmax_to_matmul_goes(%x: !f, %y: !f) -> !f {
  %zp = "tosa.const"() <{values = dense<0.0> : !zp}> : () -> !zp
  %shift = "tosa.const"() <{values = dense<0> : !shift}> : () -> !shift
  %e = tosa.exp %x : (!f) -> !f
  %s = tosa.reduce_sum %e {axis = 2 : i32} : (!f) -> tensor<1x2x1xf32>
  %i = tosa.reciprocal %s : (tensor<1x2x1xf32>) -> tensor<1x2x1xf32>
  %p = tosa.mul %e, %i, %shift : (!f, tensor<1x2x1xf32>, !shift) -> !f
  %q = quant.qcast %p : !f to !q8
  %d = quant.dcast %q : !q8 to !f
  %r = tosa.matmul %d, %y, %zp, %zp : (!f, !f, !zp, !zp) -> !f
  return %r : !f
}

// CHECK-LABEL: @commuted_softmax_through_transposes_goes(
// CHECK-NOT: quant.
// CHECK: return
func.func @commuted_softmax_through_transposes_goes(%x: !f, %y: !f) -> !f {
  %zp = "tosa.const"() <{values = dense<0.0> : !zp}> : () -> !zp
  %shift = "tosa.const"() <{values = dense<0> : !shift}> : () -> !shift
  %e = tosa.exp %x : (!f) -> !f
  %s = tosa.reduce_sum %e {axis = 2 : i32} : (!f) -> tensor<1x2x1xf32>
  %i = tosa.reciprocal %s : (tensor<1x2x1xf32>) -> tensor<1x2x1xf32>
  %p = tosa.mul %i, %e, %shift : (tensor<1x2x1xf32>, !f, !shift) -> !f
  %t = tosa.transpose %p {perms = array<i32: 0, 2, 1>} : (!f) -> !f
  %q = quant.qcast %t : !f to !q8
  %d = quant.dcast %q : !q8 to !f
  %u = tosa.transpose %d {perms = array<i32: 0, 2, 1>} : (!f) -> !f
  %r = tosa.matmul %u, %y, %zp, %zp : (!f, !f, !zp, !zp) -> !f
  return %r : !f
}

// CHECK-LABEL: @sum_of_something_else_stays(
// CHECK: quant.qcast
// CHECK: quant.dcast
func.func @sum_of_something_else_stays(%x: !f, %y: !f) -> !f {
  %zp = "tosa.const"() <{values = dense<0.0> : !zp}> : () -> !zp
  %shift = "tosa.const"() <{values = dense<0> : !shift}> : () -> !shift
  %e = tosa.exp %x : (!f) -> !f
  %s = tosa.reduce_sum %y {axis = 2 : i32} : (!f) -> tensor<1x2x1xf32>
  %i = tosa.reciprocal %s : (tensor<1x2x1xf32>) -> tensor<1x2x1xf32>
  %p = tosa.mul %e, %i, %shift : (!f, tensor<1x2x1xf32>, !shift) -> !f
  // expected-remark@+1 {{8-bit Q stays: it feeds a convolution or matmul}}
  %q = quant.qcast %p : !f to !q8
  %d = quant.dcast %q : !q8 to !f
  %r = tosa.matmul %d, %y, %zp, %zp : (!f, !f, !zp, !zp) -> !f
  return %r : !f
}

// CHECK-LABEL: @softmax_without_exp_stays(
// CHECK: quant.qcast
// CHECK: quant.dcast
func.func @softmax_without_exp_stays(%x: !f, %y: !f) -> !f {
  %zp = "tosa.const"() <{values = dense<0.0> : !zp}> : () -> !zp
  %shift = "tosa.const"() <{values = dense<0> : !shift}> : () -> !shift
  %e = tosa.abs %x : (!f) -> !f
  %s = tosa.reduce_sum %e {axis = 2 : i32} : (!f) -> tensor<1x2x1xf32>
  %i = tosa.reciprocal %s : (tensor<1x2x1xf32>) -> tensor<1x2x1xf32>
  %p = tosa.mul %e, %i, %shift : (!f, tensor<1x2x1xf32>, !shift) -> !f
  // expected-remark@+1 {{8-bit Q stays: it feeds a convolution or matmul}}
  %q = quant.qcast %p : !f to !q8
  %d = quant.dcast %q : !q8 to !f
  %r = tosa.matmul %d, %y, %zp, %zp : (!f, !f, !zp, !zp) -> !f
  return %r : !f
}

// CHECK-LABEL: @softmax_to_add_stays(
// CHECK: quant.qcast
// CHECK: quant.dcast
func.func @softmax_to_add_stays(%x: !f, %y: !f) -> !f {
  %shift = "tosa.const"() <{values = dense<0> : !shift}> : () -> !shift
  %e = tosa.exp %x : (!f) -> !f
  %s = tosa.reduce_sum %e {axis = 2 : i32} : (!f) -> tensor<1x2x1xf32>
  %i = tosa.reciprocal %s : (tensor<1x2x1xf32>) -> tensor<1x2x1xf32>
  %p = tosa.mul %e, %i, %shift : (!f, tensor<1x2x1xf32>, !shift) -> !f
  // expected-remark@+1 {{8-bit Q stays: it feeds an add of two activations}}
  %q = quant.qcast %p : !f to !q8
  %d = quant.dcast %q : !q8 to !f
  %r = tosa.add %d, %y : (!f, !f) -> !f
  return %r : !f
}

// What an 8-bit pair feeds.

// CHECK-LABEL: @any_reader_counts(
// CHECK: quant.qcast
// CHECK: quant.dcast
func.func @any_reader_counts(%x: !f) -> !f {
  %zp = "tosa.const"() <{values = dense<0.0> : !zp}> : () -> !zp
  // expected-remark@+1 {{8-bit Q stays: it feeds a convolution or matmul}}
  %q = quant.qcast %x : !f to !q8
  %d = quant.dcast %q : !q8 to !f
  %a = tosa.abs %d : (!f) -> !f
  %r = tosa.matmul %a, %d, %zp, %zp : (!f, !f, !zp, !zp) -> !f
  return %r : !f
}

// CHECK-LABEL: @convolution_behind_slice_and_reshape(
// CHECK: quant.qcast
// CHECK: quant.dcast
func.func @convolution_behind_slice_and_reshape(%x: !f, %w: tensor<1x1x1x2xf32>) -> tensor<1x1x1x1xf32> {
  %zp = "tosa.const"() <{values = dense<0.0> : !zp}> : () -> !zp
  // expected-remark@+1 {{8-bit Q stays: it feeds a convolution or matmul}}
  %q = quant.qcast %x : !f to !q8
  %d = quant.dcast %q : !q8 to !f
  %start = tosa.const_shape {values = dense<[0, 1, 0]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %size = tosa.const_shape {values = dense<[1, 1, 2]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %dims = tosa.const_shape {values = dense<[1, 1, 1, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %s = tosa.slice %d, %start, %size : (!f, !tosa.shape<3>, !tosa.shape<3>) -> tensor<1x1x2xf32>
  %t = tosa.reshape %s, %dims : (tensor<1x1x2xf32>, !tosa.shape<4>) -> tensor<1x1x1x2xf32>
  %r = tosa.conv2d %t, %w, %zp, %zp, %zp {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x1x1x2xf32>, tensor<1x1x1x2xf32>, !zp, !zp, !zp) -> tensor<1x1x1x1xf32>
  return %r : tensor<1x1x1x1xf32>
}

// CHECK-LABEL: @matmul_behind_another_op_goes(
// CHECK-NOT: quant.
// CHECK: return
func.func @matmul_behind_another_op_goes(%x: !f, %y: !f) -> !f {
  %zp = "tosa.const"() <{values = dense<0.0> : !zp}> : () -> !zp
  %q = quant.qcast %x : !f to !q8
  %d = quant.dcast %q : !q8 to !f
  %a = tosa.abs %d : (!f) -> !f
  %r = tosa.matmul %a, %y, %zp, %zp : (!f, !f, !zp, !zp) -> !f
  return %r : !f
}

// CHECK-LABEL: @add_of_two_activations_stays(
// CHECK: quant.qcast
// CHECK: quant.dcast
func.func @add_of_two_activations_stays(%x: !f, %y: !f) -> !f {
  // expected-remark@+1 {{8-bit Q stays: it feeds an add of two activations}}
  %q = quant.qcast %x : !f to !q8
  %d = quant.dcast %q : !q8 to !f
  %r = tosa.add %y, %d : (!f, !f) -> !f
  return %r : !f
}

// CHECK-LABEL: @add_of_a_constant_goes(
// CHECK-NOT: quant.
// CHECK: return
func.func @add_of_a_constant_goes(%x: !f) -> !f {
  %c = "tosa.const"() <{values = dense<[[[0.1, 0.2], [0.3, -0.4]]]> : !f}> : () -> !f
  %q = quant.qcast %x : !f to !q8
  %d = quant.dcast %q : !q8 to !f
  %r = tosa.add %c, %d : (!f, !f) -> !f
  return %r : !f
}

// CHECK-LABEL: @add_of_a_shared_weight_goes(
// CHECK-NOT: quant.
// CHECK: return
func.func private @add_of_a_shared_weight_goes(%x: !f, %w: !f {tosa_py.weight = "key"}) -> !f {
  %q = quant.qcast %x : !f to !q8
  %d = quant.dcast %q : !q8 to !f
  %r = tosa.add %d, %w : (!f, !f) -> !f
  return %r : !f
}

// CHECK-LABEL: @mul_of_two_activations_goes(
// CHECK-NOT: quant.
// CHECK: return
func.func @mul_of_two_activations_goes(%x: !f, %y: !f) -> !f {
  %shift = "tosa.const"() <{values = dense<0> : !shift}> : () -> !shift
  %q = quant.qcast %x : !f to !q8
  %d = quant.dcast %q : !q8 to !f
  %r = tosa.mul %d, %y, %shift : (!f, !f, !shift) -> !f
  return %r : !f
}

// What an 8-bit pair follows.

// CHECK-LABEL: @after_add_stays(
// CHECK: quant.qcast
// CHECK: quant.dcast
func.func @after_add_stays(%x: !f, %y: !f) -> !f {
  %shift = "tosa.const"() <{values = dense<0> : !shift}> : () -> !shift
  %c = "tosa.const"() <{values = dense<[[[0.1, 0.2], [0.3, -0.4]]]> : !f}> : () -> !f
  %a = tosa.add %x, %y : (!f, !f) -> !f
  %t = tosa.transpose %a {perms = array<i32: 0, 2, 1>} : (!f) -> !f
  // expected-remark@+1 {{8-bit Q stays: it follows an add}}
  %q = quant.qcast %t : !f to !q8
  %d = quant.dcast %q : !q8 to !f
  %r = tosa.mul %d, %c, %shift : (!f, !f, !shift) -> !f
  return %r : !f
}

// CHECK-LABEL: @after_sub_goes(
// CHECK-NOT: quant.
// CHECK: return
func.func @after_sub_goes(%x: !f, %y: !f) -> !f {
  %a = tosa.sub %x, %y : (!f, !f) -> !f
  %q = quant.qcast %a : !f to !q8
  %d = quant.dcast %q : !q8 to !f
  return %d : !f
}

// CHECK-LABEL: @after_matmul_stays(
// CHECK: quant.qcast
// CHECK: quant.dcast
func.func @after_matmul_stays(%x: !f, %y: !f) -> !f {
  %zp = "tosa.const"() <{values = dense<0.0> : !zp}> : () -> !zp
  %m = tosa.matmul %x, %y, %zp, %zp : (!f, !f, !zp, !zp) -> !f
  // expected-remark@+1 {{8-bit Q stays: it follows a convolution or matmul}}
  %q = quant.qcast %m : !f to !q8
  %d = quant.dcast %q : !q8 to !f
  %r = tosa.tanh %d : (!f) -> !f
  return %r : !f
}

// CHECK-LABEL: @after_matmul_before_constant_arithmetic_goes(
// CHECK-NOT: quant.
// CHECK: return
func.func @after_matmul_before_constant_arithmetic_goes(%x: !f, %y: !f) -> !f {
  %zp = "tosa.const"() <{values = dense<0.0> : !zp}> : () -> !zp
  %shift = "tosa.const"() <{values = dense<0> : !shift}> : () -> !shift
  %c = "tosa.const"() <{values = dense<[[[0.1, 0.2], [0.3, -0.4]]]> : !f}> : () -> !f
  %m = tosa.matmul %x, %y, %zp, %zp : (!f, !f, !zp, !zp) -> !f
  %q = quant.qcast %m : !f to !q8
  %d = quant.dcast %q : !q8 to !f
  %r = tosa.mul %d, %c, %shift : (!f, !f, !shift) -> !f
  return %r : !f
}

// CHECK-LABEL: @after_bias_and_clamp_stays(
// CHECK: quant.qcast
// CHECK: quant.dcast
func.func @after_bias_and_clamp_stays(%x: !f, %y: !f) -> !f {
  %zp = "tosa.const"() <{values = dense<0.0> : !zp}> : () -> !zp
  %c = "tosa.const"() <{values = dense<[[[0.1, 0.2], [0.3, -0.4]]]> : !f}> : () -> !f
  %m = tosa.matmul %x, %y, %zp, %zp : (!f, !f, !zp, !zp) -> !f
  %b = tosa.add %m, %c : (!f, !f) -> !f
  %k = tosa.clamp %b {min_val = 0.0 : f32, max_val = 6.0 : f32} : (!f) -> !f
  // expected-remark@+1 {{8-bit Q stays: it follows a convolution or matmul}}
  %q = quant.qcast %k : !f to !q8
  %d = quant.dcast %q : !q8 to !f
  return %d : !f
}

// CHECK-LABEL: @bias_is_no_add(
// CHECK-NOT: quant.
// CHECK: return
func.func @bias_is_no_add(%x: !f, %y: !f) -> !f {
  %zp = "tosa.const"() <{values = dense<0.0> : !zp}> : () -> !zp
  %shift = "tosa.const"() <{values = dense<0> : !shift}> : () -> !shift
  %c = "tosa.const"() <{values = dense<[[[0.1, 0.2], [0.3, -0.4]]]> : !f}> : () -> !f
  %m = tosa.matmul %x, %y, %zp, %zp : (!f, !f, !zp, !zp) -> !f
  %b = tosa.add %m, %c : (!f, !f) -> !f
  %q = quant.qcast %b : !f to !q8
  %d = quant.dcast %q : !q8 to !f
  %r = tosa.mul %d, %c, %shift : (!f, !f, !shift) -> !f
  return %r : !f
}

// CHECK-LABEL: @after_accumulator_scaling_stays(
// CHECK: quant.qcast
// CHECK: quant.dcast
func.func @after_accumulator_scaling_stays(%x: tensor<1x2x2xi8>) -> !f {
  %shift = "tosa.const"() <{values = dense<0> : !shift}> : () -> !shift
  %m = tosa.matmul %x, %x, %shift, %shift : (tensor<1x2x2xi8>, tensor<1x2x2xi8>, !shift, !shift) -> tensor<1x2x2xi32>
  %a = tosa.cast %m : (tensor<1x2x2xi32>) -> !f
  %s = "tosa.const"() <{values = dense<0.0001> : !f}> : () -> !f
  %b = tosa.mul %a, %s, %shift : (!f, !f, !shift) -> !f
  // expected-remark@+1 {{8-bit Q stays: it follows a convolution or matmul}}
  %q = quant.qcast %b : !f to !q8
  %d = quant.dcast %q : !q8 to !f
  return %d : !f
}

// As torch-mlir writes an f16 linear layer.
// CHECK-LABEL: @casts_around_a_matmul_are_part_of_it(
// CHECK-COUNT-2: quant.qcast
func.func @casts_around_a_matmul_are_part_of_it(%x: !h, %y: !f) -> !h {
  %zp = "tosa.const"() <{values = dense<0.0> : !zp}> : () -> !zp
  // expected-remark@+1 {{8-bit Q stays: it feeds a convolution or matmul}}
  %q = quant.qcast %x : !h to !hq8
  %d = quant.dcast %q : !hq8 to !h
  %wide = tosa.cast %d : (!h) -> !f
  %m = tosa.matmul %wide, %y, %zp, %zp : (!f, !f, !zp, !zp) -> !f
  %narrow = tosa.cast %m : (!f) -> !h
  // expected-remark@+1 {{8-bit Q stays: it follows a convolution or matmul}}
  %p = quant.qcast %narrow : !h to !hq8
  %r = quant.dcast %p : !hq8 to !h
  return %r : !h
}

// CHECK-LABEL: @broadcast_into_a_matmul_stays(
// CHECK: quant.qcast
func.func @broadcast_into_a_matmul_stays(%x: !f, %y: !two) -> !two {
  %zp = "tosa.const"() <{values = dense<0.0> : !zp}> : () -> !zp
  %twice = tosa.const_shape {values = dense<[2, 1, 1]> : tensor<3xindex>} : () -> !tosa.shape<3>
  // expected-remark@+1 {{8-bit Q stays: it feeds a convolution or matmul}}
  %q = quant.qcast %x : !f to !q8
  %d = quant.dcast %q : !q8 to !f
  %t = tosa.tile %d, %twice : (!f, !tosa.shape<3>) -> !two
  %m = tosa.matmul %t, %y, %zp, %zp : (!two, !two, !zp, !zp) -> !two
  return %m : !two
}

// CHECK-LABEL: @tile_before_an_add_goes(
// CHECK-NOT: quant.
// CHECK: return
func.func @tile_before_an_add_goes(%x: !f, %y: !two) -> !two {
  %twice = tosa.const_shape {values = dense<[2, 1, 1]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %q = quant.qcast %x : !f to !q8
  %d = quant.dcast %q : !q8 to !f
  %t = tosa.tile %d, %twice : (!f, !tosa.shape<3>) -> !two
  %r = tosa.add %t, %y : (!two, !two) -> !two
  return %r : !two
}

// CHECK-LABEL: @after_matmul_and_tanh_goes(
// CHECK-NOT: quant.
// CHECK: return
func.func @after_matmul_and_tanh_goes(%x: !f, %y: !f) -> !f {
  %zp = "tosa.const"() <{values = dense<0.0> : !zp}> : () -> !zp
  %m = tosa.matmul %x, %y, %zp, %zp : (!f, !f, !zp, !zp) -> !f
  %t = tosa.tanh %m : (!f) -> !f
  %q = quant.qcast %t : !f to !q8
  %d = quant.dcast %q : !q8 to !f
  return %d : !f
}

// A pair is judged as a whole, and each Q of a value on its own.

// CHECK-LABEL: @one_of_several_dqs_keeps_all(
// CHECK: %[[Q:.*]] = quant.qcast
// CHECK-NEXT: quant.dcast %[[Q]]
// CHECK-NEXT: quant.dcast %[[Q]]
func.func @one_of_several_dqs_keeps_all(%x: !f, %y: !f) -> (!f, !f) {
  %zp = "tosa.const"() <{values = dense<0.0> : !zp}> : () -> !zp
  // expected-remark@+1 {{8-bit Q stays: it feeds a convolution or matmul}}
  %q = quant.qcast %x : !f to !q8
  %d = quant.dcast %q : !q8 to !f
  %e = quant.dcast %q : !q8 to !f
  %r = tosa.matmul %e, %y, %zp, %zp : (!f, !f, !zp, !zp) -> !f
  return %d, %r : !f, !f
}

// CHECK-LABEL: @several_dqs_go_together(
// CHECK-NEXT: %[[C:.*]] = tosa.clamp %arg0
// CHECK-NEXT: return %[[C]], %[[C]]
func.func @several_dqs_go_together(%x: !f) -> (!f, !f) {
  %q = quant.qcast %x : !f to !q8
  %d = quant.dcast %q : !q8 to !f
  %e = quant.dcast %q : !q8 to !f
  return %d, %e : !f, !f
}

// CHECK-LABEL: @several_qs_of_one_value(
// CHECK: %[[Q:.*]] = quant.qcast %arg0
// CHECK-NEXT: %[[D:.*]] = quant.dcast %[[Q]]
// CHECK-NEXT: %[[C:.*]] = tosa.clamp %arg0
// CHECK-NEXT: %[[M:.*]] = tosa.matmul %[[D]]
// CHECK-NEXT: return %[[C]], %[[M]]
func.func @several_qs_of_one_value(%x: !f, %y: !f) -> (!f, !f) {
  %zp = "tosa.const"() <{values = dense<0.0> : !zp}> : () -> !zp
  // expected-remark@+1 {{8-bit Q stays: it feeds a convolution or matmul}}
  %q = quant.qcast %x : !f to !q8
  %d = quant.dcast %q : !q8 to !f
  %p = quant.qcast %x : !f to !q8
  %e = quant.dcast %p : !q8 to !f
  %r = tosa.matmul %d, %y, %zp, %zp : (!f, !f, !zp, !zp) -> !f
  return %e, %r : !f, !f
}
