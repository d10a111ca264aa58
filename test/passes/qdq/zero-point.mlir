// RUN: tosa-py-opt %s --tosa-strip-qdq=strict=false --verify-diagnostics -o %t
// RUN: tosa-py-opt %s --tosa-adaptive-qdq="target=generic strict=false" -o %t 2>&1 | FileCheck %s
// RUN: not tosa-py-opt %s --tosa-strip-qdq 2>&1 | FileCheck %s --check-prefix=STRICT
// RUN: not tosa-py-opt %s --tosa-adaptive-qdq=target=generic 2>&1 | FileCheck %s --check-prefix=STRICT
// RUN: not tosa-py-opt %s --tosa-qdq-to-integer 2>&1 | FileCheck %s --check-prefix=STRICT
// RUN: not tosa-py-opt %s --tosa-prepare=target=generic 2>&1 | FileCheck %s --check-prefix=STRICT

// CHECK: warning: the zero point 200
// CHECK-NOT: the zero point
// STRICT: error: the zero point 200

!f = tensor<1xf32>
func.func @main(%x: !f) -> (tensor<1xi8>, tensor<1xi8>) {
  %shift = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %inverse = "tosa.const"() <{values = dense<8.0> : !f}> : () -> !f
  %zero = "tosa.const"() <{values = dense<200.0> : !f}> : () -> !f
  %0 = tosa.mul %x, %inverse, %shift : (!f, !f, tensor<1xi8>) -> !f
  %1 = tosa.add %0, %zero : (!f, !f) -> !f
  %2 = tosa.clamp %1 {min_val = -128.0 : f32, max_val = 127.0 : f32} : (!f) -> !f
  // expected-warning @below {{the zero point 200 lies outside this Q's range [-128, 127] (as in 1 more)}}
  %3 = tosa.cast %2 : (!f) -> tensor<1xi8>
  %4 = tosa.cast %1 : (!f) -> tensor<1xi8>
  return %3, %4 : tensor<1xi8>, tensor<1xi8>
}
