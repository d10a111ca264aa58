// RUN: rm -f %t.safetensors
// RUN: tosa-py-opt %s --tosa-weights-as-inputs="file=%t.safetensors min-bytes=8" -o %t
// RUN: FileCheck %s < %t
// RUN: tosa-py-check %s %t --weights %t.safetensors --tolerance 0
// RUN: tosa-py-opt %s -o %t.original
// RUN: tosa-py-opt %t --tosa-inline-weights="file=%t.safetensors" | diff - %t.original

!f = tensor<2xf32>

// CHECK-LABEL: @main(
// CHECK-SAME: %arg1: tensor<2xf32> {tosa_py.weight = "{{[0-9a-f]+}}", tosa_py.weight_origin
// CHECK-SAME: %arg2: tensor<2xf32> {tosa_py.weight = "[[LEAF:[0-9a-f]+]]"}) ->
// CHECK-NEXT: %[[A:.*]] = call @middle(%arg0, %arg2)
// CHECK-NEXT: %[[B:.*]] = call @leaf(%[[A]], %arg2)
// CHECK-NEXT: tosa.sub %[[B]], %arg1
func.func @main(%x: !f) -> !f {
  %w = "tosa.const"() <{values = dense<[1.0, 2.0]> : !f}> : () -> !f
  %0 = call @middle(%x) : (!f) -> !f
  %1 = call @leaf(%0) {arg_attrs = [{user.note}]} : (!f) -> !f
  %2 = tosa.sub %1, %w : (!f, !f) -> !f
  return %2 : !f
}

// CHECK: @middle(%arg0: tensor<2xf32>, %arg1: tensor<2xf32> {tosa_py.weight = "[[LEAF]]"})
// CHECK-NEXT: call @leaf(%arg0, %arg1)
func.func private @middle(%x: !f) -> !f {
  %0 = call @leaf(%x) : (!f) -> !f
  return %0 : !f
}

// CHECK: @leaf(%arg0: tensor<2xf32>, %arg1: tensor<2xf32> {tosa_py.weight = "[[LEAF]]"
// CHECK-NEXT: tosa.sub %arg0, %arg1
func.func private @leaf(%x: !f) -> !f {
  %w = "tosa.const"() <{values = dense<[3.0, 4.0]> : !f}> : () -> !f
  %0 = tosa.sub %x, %w : (!f, !f) -> !f
  return %0 : !f
}
