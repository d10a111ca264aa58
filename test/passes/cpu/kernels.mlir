// RUN: tosa-py-opt %s --tosa-legalize=target=x86-avx2 | FileCheck %s --check-prefixes=CHECK,WORDS
// RUN: tosa-py-opt %s --tosa-prepare=target=x86-avx512-vnni | FileCheck %s --check-prefixes=CHECK,BYTES
// RUN: tosa-py-opt %s --tosa-legalize=target=x86-vnni | FileCheck %s --check-prefixes=CHECK,VNNI
// RUN: tosa-py-opt %s --tosa-prepare=target=x86-vnni | FileCheck %s --check-prefixes=CHECK,VNNI
// RUN: tosa-py-opt %s --tosa-prepare=target=host | FileCheck %s --check-prefix=HOST
// RUN: tosa-py-opt %s --tosa-x86-kernels=target=x86-avx2 --remarks-filter=. -o /dev/null 2>&1 | FileCheck %s --check-prefix=REMARK
// RUN: not tosa-py-opt %s --tosa-x86-kernels=target=generic 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// RUN: tosa-py-opt %s --tosa-legalize=target=x86-avx2 --mlir-pass-statistics -o /dev/null 2>&1 | FileCheck %s --check-prefix=LOG

// LOG-DAG: (S) 1 x86-kernels
// UNKNOWN: tosa-x86-kernels needs to know the cpu-features

// CHECK-LABEL: @the_rescale_is_fused_into_the_store
// CHECK-NOT: tosa.matmul
// CHECK: memref.alloc() {{.*}} memref<384xi8>
// CHECK: scf.for {{.*}} iter_args
// WORDS: llvm.call_intrinsic "llvm.x86.avx2.pmadd.wd"
// BYTES: llvm.call_intrinsic "llvm.x86.avx512.vpdpbusd.512"
// VNNI: llvm.call_intrinsic "llvm.x86.avx512.vpdpbusd.256"
// CHECK: arith.mulsi_extended
// CHECK: vector.store {{.*}} memref<384xi8>
// CHECK-NOT: tosa.rescale
// CHECK: return
// HOST: tosa.matmul
// HOST: tosa.rescale
func.func @the_rescale_is_fused_into_the_store(%x: tensor<1x12x64xi8>) -> tensor<1x12x32xi8> {
  %w = "tosa.const"() {values = dense<3> : tensor<1x64x32xi8>} : () -> tensor<1x64x32xi8>
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %wide_zero = "tosa.const"() {values = dense<0> : tensor<1xi32>} : () -> tensor<1xi32>
  %multiplier = "tosa.const"() {values = dense<1234567890> : tensor<1xi32>} : () -> tensor<1xi32>
  %shift = "tosa.const"() {values = dense<38> : tensor<1xi8>} : () -> tensor<1xi8>
  %sum = tosa.matmul %x, %w, %zero, %zero : (tensor<1x12x64xi8>, tensor<1x64x32xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x12x32xi32>
  %y = tosa.rescale %sum, %multiplier, %shift, %wide_zero, %zero {scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false} : (tensor<1x12x32xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<1x12x32xi8>
  return %y : tensor<1x12x32xi8>
}

// CHECK-LABEL: @a_dynamic_shape_stays
// CHECK: tosa.matmul
// REMARK: tosa.matmul gets no kernel: tensor<1x?x2xi32> has no static shape
func.func @a_dynamic_shape_stays(%x: tensor<1x?x4xi8>, %w: tensor<1x4x2xi8>) -> tensor<1x?x2xi32> {
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %sum = tosa.matmul %x, %w, %zero, %zero : (tensor<1x?x4xi8>, tensor<1x4x2xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x?x2xi32>
  return %sum : tensor<1x?x2xi32>
}
