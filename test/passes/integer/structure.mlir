// RUN: tosa-py-opt %s --tosa-qdq-to-integer --mlir-print-debuginfo --mlir-print-local-scope | FileCheck %s

!in = !quant.uniform<i8:f32, 0.05:-3>
!out = !quant.uniform<i8:f32, 0.1:7>
!weight = !quant.uniform<i8:f32:2, {0.01, 0.02}>
!unit = !quant.uniform<i8:f32, 0.00001>

// CHECK-LABEL: @region_that_enters_a_branch
// CHECK: tosa.cond_if
// CHECK: tosa.table {{.*}} loc("activation")
// CHECK: } else {
// CHECK-NOT: qcast
// CHECK: tosa.yield
func.func @region_that_enters_a_branch(%arg: tensor<4x!in>, %condition: tensor<i1>) -> tensor<4x!out> {
  %x = quant.dcast %arg : tensor<4x!in> to tensor<4xf32>
  %result = tosa.cond_if %condition : tensor<i1> -> tensor<4x!out> {
    %y = tosa.tanh %x : (tensor<4xf32>) -> tensor<4xf32> loc("activation")
    %q = quant.qcast %y : tensor<4xf32> to tensor<4x!out>
    tosa.yield %q : tensor<4x!out>
  } else {
    %q = quant.qcast %x : tensor<4xf32> to tensor<4x!out>
    tosa.yield %q : tensor<4x!out>
  }
  return %result : tensor<4x!out>
}

// CHECK-LABEL: @float_reader_keeps_its_ops
// CHECK: tosa.table
// CHECK: %[[Y:.*]] = tosa.tanh
// CHECK: return %[[Y]]
func.func @float_reader_keeps_its_ops(%arg: tensor<4x!in>) -> (tensor<4xf32>, tensor<4x!out>) {
  %x = quant.dcast %arg : tensor<4x!in> to tensor<4xf32>
  %y = tosa.tanh %x : (tensor<4xf32>) -> tensor<4xf32>
  %q = quant.qcast %y : tensor<4xf32> to tensor<4x!out>
  return %y, %q : tensor<4xf32>, tensor<4x!out>
}

// CHECK-LABEL: @weights_without_data
// CHECK: dense_resource<__elided__> : tensor<1x3x2xi8>
// CHECK: tosa.matmul {{.*}} -> tensor<1x4x2xi32>
// CHECK: tosa.mul {{.*}} tensor<1x1x2xi32>
func.func @weights_without_data(%arg: tensor<1x4x3x!in>) -> tensor<1x4x2x!out> {
  %x = quant.dcast %arg : tensor<1x4x3x!in> to tensor<1x4x3xf32>
  %stored = "tosa.const"() <{values = dense_resource<__elided__> : tensor<1x3x2xi8>}> : () -> tensor<1x3x2xi8>
  %typed = quant.scast %stored : tensor<1x3x2xi8> to tensor<1x3x2x!weight>
  %w = quant.dcast %typed : tensor<1x3x2x!weight> to tensor<1x3x2xf32>
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %y = tosa.matmul %x, %w, %zero, %zero : (tensor<1x4x3xf32>, tensor<1x3x2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x2xf32>
  %q = quant.qcast %y : tensor<1x4x2xf32> to tensor<1x4x2x!out>
  return %q : tensor<1x4x2x!out>
}

// CHECK-LABEL: @huge_splats_stay_splats
// CHECK: dense<17> : tensor<1000000x1000000xi8>
// CHECK: tosa.conv2d {{.*}} tensor<1000000x1x1x60000xi8>
func.func @huge_splats_stay_splats(%arg: tensor<1x1x60000x!in>) -> (tensor<1000000x1000000x!out>, tensor<1x1x1000000x!out>) {
  %ones = "tosa.const"() <{values = dense<1.0> : tensor<1000000x1000000xf32>}> : () -> tensor<1000000x1000000xf32>
  %folded = quant.qcast %ones : tensor<1000000x1000000xf32> to tensor<1000000x1000000x!out>
  %x = quant.dcast %arg : tensor<1x1x60000x!in> to tensor<1x1x60000xf32>
  %w_stored = "tosa.const"() <{values = dense<2> : tensor<1x60000x1000000xi8>}> : () -> tensor<1x60000x1000000xi8>
  %w_typed = quant.scast %w_stored : tensor<1x60000x1000000xi8> to tensor<1x60000x1000000x!unit>
  %w = quant.dcast %w_typed : tensor<1x60000x1000000x!unit> to tensor<1x60000x1000000xf32>
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %y = tosa.matmul %x, %w, %zero, %zero : (tensor<1x1x60000xf32>, tensor<1x60000x1000000xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x1x1000000xf32>
  %q = quant.qcast %y : tensor<1x1x1000000xf32> to tensor<1x1x1000000x!out>
  return %folded, %q : tensor<1000000x1000000x!out>, tensor<1x1x1000000x!out>
}
