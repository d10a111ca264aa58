// RUN: rm -f %t.safetensors
// RUN: tosa-py-opt %s --tosa-weights-as-inputs="file=%t.safetensors min-bytes=16" --remarks-filter=weights --verify-diagnostics -o %t
// RUN: FileCheck %s < %t
// RUN: tosa-py-check %s %t --weights %t.safetensors --tolerance 0

// A second run changes nothing, and inlining gives the module back.
// RUN: tosa-py-opt %t --tosa-weights-as-inputs="file=%t.safetensors min-bytes=16" | diff - %t
// RUN: tosa-py-opt %s -o %t.original
// RUN: tosa-py-opt %t --tosa-inline-weights="file=%t.safetensors" | diff - %t.original

!f = tensor<4xf32>

// CHECK-LABEL: @after_the_arguments_in_source_order(
// CHECK-SAME: %arg0: tensor<4xf32> {user.name = "x"}
// CHECK-SAME: %arg1: tensor<4xf32> {tosa_py.weight = "[[FIRST:[0-9a-f]+]]"
// CHECK-SAME: %arg2: tensor<4xf32> {tosa_py.weight = "[[SECOND:[0-9a-f]+]]"
// CHECK-NEXT: %[[S:.*]] = tosa.sub %arg0, %arg2
// CHECK-NEXT: tosa.sub %[[S]], %arg1
func.func @after_the_arguments_in_source_order(%x: !f {user.name = "x"}) -> !f {
  %a = "tosa.const"() <{values = dense<[1.0, 2.0, 3.0, 4.0]> : !f}> : () -> !f
  %b = "tosa.const"() <{values = dense_resource<blob> : !f}> {user.note} : () -> !f
  %0 = tosa.sub %x, %b : (!f, !f) -> !f
  %1 = tosa.sub %0, %a : (!f, !f) -> !f
  return %1 : !f
}

// CHECK-LABEL: @equal_content_has_one_key(
// CHECK-SAME: tosa_py.weight = "[[SECOND]]"
// CHECK-SAME: tosa_py.weight = "[[FIRST]]"
func.func @equal_content_has_one_key() -> (!f, !f) {
  %a = "tosa.const"() <{values = dense<[5.0, 6.0, 7.0, 8.0]> : !f}> : () -> !f
  %0 = tosa.abs %a : (!f) -> !f
  %b = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : !f
  return %0, %b : !f, !f
}

// CHECK-LABEL: @below_min_bytes() ->
func.func @below_min_bytes() -> tensor<15xi8> {
  %a = "tosa.const"() <{values = dense<"0x0102030405060708090A0B0C0D0E0F"> : tensor<15xi8>}> : () -> tensor<15xi8>
  return %a : tensor<15xi8>
}

// CHECK-LABEL: @one_weight_under_two_dqs(
// CHECK-SAME: %arg0: tensor<4x4xi8> {tosa_py.weight = {{[^%]*}}) ->
// CHECK: tosa.cast %arg0
// CHECK: tosa.cast %arg0
func.func @one_weight_under_two_dqs() -> (tensor<4x4xf32>, tensor<4x4xf32>) {
  %w = "tosa.const"() <{values = dense<"0x0102030405060708090A0B0C0D0E0F10"> : tensor<4x4xi8>}> : () -> tensor<4x4xi8>
  // expected-remark@+1 {{constant stays (16 bytes): it is a scale or zero point}}
  %scale = "tosa.const"() <{values = dense<[[0.1, 0.2, 0.3, 0.4]]> : tensor<1x4xf32>}> : () -> tensor<1x4xf32>
  // expected-remark@+1 {{it is a scale or zero point}}
  %zp = "tosa.const"() <{values = dense<[[1.0, 2.0, 3.0, 4.0]]> : tensor<1x4xf32>}> : () -> tensor<1x4xf32>
  %shift = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.cast %w : (tensor<4x4xi8>) -> tensor<4x4xf32>
  %1 = tosa.mul %0, %scale, %shift : (tensor<4x4xf32>, tensor<1x4xf32>, tensor<1xi8>) -> tensor<4x4xf32>
  %2 = tosa.cast %w : (tensor<4x4xi8>) -> tensor<4x4xf32>
  %3 = tosa.sub %2, %zp : (tensor<4x4xf32>, tensor<1x4xf32>) -> tensor<4x4xf32>
  %4 = tosa.mul %3, %scale, %shift : (tensor<4x4xf32>, tensor<1x4xf32>, tensor<1xi8>) -> tensor<4x4xf32>
  return %1, %4 : tensor<4x4xf32>, tensor<4x4xf32>
}

// CHECK-LABEL: @multipliers(%arg0: tensor<4xi32>) ->
func.func @multipliers(%x: tensor<4xi32>) -> tensor<4xi8> {
  // expected-remark@+1 {{tosa.rescale needs it to be a constant}}
  %m = "tosa.const"() <{values = dense<[1073741824, 1173741824, 1273741824, 1373741824]> : tensor<4xi32>}> : () -> tensor<4xi32>
  %s = "tosa.const"() <{values = dense<30> : tensor<4xi8>}> : () -> tensor<4xi8>
  %in = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %out = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.rescale %x, %m, %s, %in, %out {input_unsigned = false, output_unsigned = false, per_channel = true, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<4xi32>, tensor<4xi32>, tensor<4xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<4xi8>
  return %0 : tensor<4xi8>
}

// CHECK-LABEL: @table(%arg0: tensor<4xi8>) ->
func.func private @table(%x: tensor<4xi8>) -> tensor<4xi8> {
  // expected-remark@+1 {{tosa.table needs it to be a constant}}
  %t = "tosa.const"() <{values = dense<1> : tensor<256xi8>}> : () -> tensor<256xi8>
  %0 = tosa.table %x, %t : (tensor<4xi8>, tensor<256xi8>) -> tensor<4xi8>
  return %0 : tensor<4xi8>
}

// CHECK-LABEL: @no_data_to_move() ->
func.func private @no_data_to_move() -> (tensor<1000000x1000000xf32>, !f) {
  // expected-remark@+1 {{it is a splat}}
  %a = "tosa.const"() <{values = dense<1.0> : tensor<1000000x1000000xf32>}> : () -> tensor<1000000x1000000xf32>
  // expected-remark@+1 {{it has no data that can be read}}
  %b = "tosa.const"() <{values = dense_resource<__elided__> : !f}> : () -> !f
  return %a, %b : tensor<1000000x1000000xf32>, !f
}

// CHECK-LABEL: @control_flow(%arg0: tensor<i1>, %arg1: tensor<4xf32>) ->
func.func private @control_flow(%condition: tensor<i1>, %x: !f) -> !f {
  %0 = "tosa.cond_if"(%condition, %x) ({
  ^bb0(%a: !f):
    // expected-remark@+1 {{it is inside a region}}
    %c = "tosa.const"() <{values = dense<[1.0, 2.0, 3.0, 4.0]> : !f}> : () -> !f
    tosa.yield %c : !f
  }, {
  ^bb0(%a: !f):
    tosa.yield %a : !f
  }) : (tensor<i1>, !f) -> !f
  return %0 : !f
}

{-#
  dialect_resources: { builtin: { blob: "0x040000000000A0400000C0400000E04000000041" } }
#-}
