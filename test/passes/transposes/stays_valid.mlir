// RUN: tosa-py-opt %s --split-input-file --tosa-validate=strict-op-spec-alignment \
// RUN:   --tosa-minimize-transposes --tosa-validate=strict-op-spec-alignment | FileCheck %s
// RUN: tosa-py-opt %s --split-input-file --tosa-minimize-transposes=permute-signature \
// RUN:   --tosa-validate=strict-op-spec-alignment -o %t

// The float profile alone has no transpose of i8.
// CHECK-LABEL: @float_profile
// CHECK-NEXT: tosa.transpose
// CHECK-NEXT: tosa.cast
module attributes {tosa.target_env = #tosa.target_env<specification_version = "1.0", level = "8k", profiles = [pro_fp], extensions = [bf16]>} {
  func.func @float_profile(%x: tensor<2x3xf32>) -> tensor<3x2xi8> {
    %0 = tosa.transpose %x {perms = array<i32: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
    %1 = tosa.cast %0 : (tensor<3x2xf32>) -> tensor<3x2xi8>
    return %1 : tensor<3x2xi8>
  }
}

// -----

// One transpose of the i48 product would be smaller than these two, but TOSA has none.
// CHECK-LABEL: @accumulator
// CHECK-COUNT-2: tosa.transpose
// CHECK-NEXT: tosa.matmul
// CHECK-NEXT: return
module attributes {tosa.target_env = #tosa.target_env<specification_version = "1.0", level = "8k", profiles = [pro_int], extensions = [int16]>} {
  func.func @accumulator(%a: tensor<1x64x2xi16>, %b: tensor<1x3x64xi16>) -> tensor<1x2x3xi48> {
    %zp = "tosa.const"() <{values = dense<0> : tensor<1xi16>}> : () -> tensor<1xi16>
    %0 = tosa.transpose %a {perms = array<i32: 0, 2, 1>} : (tensor<1x64x2xi16>) -> tensor<1x2x64xi16>
    %1 = tosa.transpose %b {perms = array<i32: 0, 2, 1>} : (tensor<1x3x64xi16>) -> tensor<1x64x3xi16>
    %2 = tosa.matmul %0, %1, %zp, %zp : (tensor<1x2x64xi16>, tensor<1x64x3xi16>, tensor<1xi16>, tensor<1xi16>) -> tensor<1x2x3xi48>
    return %2 : tensor<1x2x3xi48>
  }
}

// -----

// A caller would need a transpose of i8 to call this function in another order.
// CHECK-LABEL: @float_profile_callee
// CHECK-SAME: (%arg0: tensor<2x3xi8>)
module attributes {tosa.target_env = #tosa.target_env<specification_version = "1.0", level = "8k", profiles = [pro_fp], extensions = [bf16]>} {
  func.func private @float_profile_callee(%x: tensor<2x3xi8>) -> tensor<3x2xf32> {
    %0 = tosa.cast %x : (tensor<2x3xi8>) -> tensor<2x3xf32>
    %1 = tosa.transpose %0 {perms = array<i32: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
    return %1 : tensor<3x2xf32>
  }
  func.func @caller(%x: tensor<2x3xi8>) -> tensor<3x2xf32> {
    %0 = call @float_profile_callee(%x) : (tensor<2x3xi8>) -> tensor<3x2xf32>
    return %0 : tensor<3x2xf32>
  }
}
