// RUN: rm -f %t.safetensors
// RUN: tosa-py-opt %s --tosa-weights-as-inputs="file=%t.safetensors min-bytes=8" --remarks-filter=weights --verify-diagnostics -o %t
// RUN: FileCheck %s < %t
// RUN: tosa-py-opt %s -o %t.original
// RUN: tosa-py-opt %t --tosa-inline-weights="file=%t.safetensors" | diff - %t.original

!f = tensor<2xf32>

// CHECK-LABEL: func.func private @recursive(
// CHECK-NEXT: call @recursive(%arg1, %arg1)
func.func private @recursive(%x: !f) -> !f {
  %w = "tosa.const"() <{values = dense<[5.0, 6.0]> : !f}> : () -> !f
  %0 = call @recursive(%w) : (!f) -> !f
  return %0 : !f
}

func.func private @pointer() -> (() -> (!f, !f)) {
  %0 = constant @pointed_at : () -> (!f, !f)
  return %0 : () -> (!f, !f)
}

// CHECK-LABEL: func.func private @pointed_at() ->
func.func private @pointed_at() -> (!f, !f) {
  // expected-remark@+1 {{func.constant refers to @pointed_at, so its signature cannot change}}
  %w = "tosa.const"() <{values = dense<[5.0, 6.0]> : !f}> : () -> !f
  %0 = call @below_pointed_at() : () -> !f
  return %w, %0 : !f, !f
}

// CHECK-LABEL: func.func private @below_pointed_at() ->
func.func private @below_pointed_at() -> !f {
  // expected-remark@+1 {{from a function whose signature cannot change}}
  %w = "tosa.const"() <{values = dense<[7.0, 8.0]> : !f}> : () -> !f
  return %w : !f
}

// A function of the same name in another module is another function.
// CHECK-LABEL: module @inner
// CHECK-NEXT: @leaf(%arg0: tensor<2xf32>) ->
// CHECK: call @leaf(%arg0) :
module @inner {
  func.func private @leaf(%x: !f) -> !f {
    return %x : !f
  }
  func.func private @user(%x: !f) -> !f {
    %0 = call @leaf(%x) : (!f) -> !f
    return %0 : !f
  }
}
