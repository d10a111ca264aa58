// RUN: tosa-py-opt %s --split-input-file --verify-diagnostics | FileCheck %s

// The keyword spelling of later LLVM 24. Errors point into this text, not into a rewritten one.

// CHECK-LABEL: @over_several_lines
// CHECK: tosa.transpose %arg0 {note = "tosa.abs axis(1)", perms = array<i32: 2, 0, 1>}
func.func @over_several_lines(%x: tensor<2x3x4xf32>) -> tensor<4x2x3xf32> {
  %0 = tosa.transpose %x // tosa.abs axis(
      perms([2, // ]
             0, 1]) {note = "tosa.abs axis(1)"}
      : (tensor<2x3x4xf32>) -> tensor<4x2x3xf32> loc("tosa.transpose"("model.py":1:2))
  return %0 : tensor<4x2x3xf32>
}

// -----

// CHECK-LABEL: @beside_the_other_spelling
// CHECK: tosa.reduce_max %arg0 {axis = 0 : i32, nan_mode = IGNORE}
// CHECK: tosa.reduce_min %0 {axis = 1 : i32, nan_mode = IGNORE}
func.func @beside_the_other_spelling(%x: tensor<2x3xf32>) attributes {tosa.note = 1, tosa.flag} {
  %0 = tosa.reduce_max %x axis(0) nan_mode<IGNORE> {} : (tensor<2x3xf32>) -> tensor<1x3xf32>
  %1 = tosa.reduce_min %0 {axis = 1 : i32, nan_mode = IGNORE} : (tensor<1x3xf32>) -> tensor<1x1xf32>
  return
}

// -----

func.func @invalid_op(%x: tensor<2x3xf32>) {
  // expected-error @below {{expected valid permutation indices}}
  %0 = tosa.transpose %x perms([1, 1]) : (tensor<2x3xf32>) -> tensor<3x2xf32>
  return
}

// -----

func.func @later_syntax_error(%x: tensor<2x3xf32>) {
  %0 = tosa.transpose %x
      perms([1, 0]) : (tensor<2x3xf32>) -> tensor<3x2xf32>
  // expected-error @below {{use of undeclared SSA value name}}
  %1 = tosa.abs %missing : (tensor<3x2xf32>) -> tensor<3x2xf32>
  return
}

// -----

func.func @empty_keyword(%x: tensor<2x3xf32>) {
  // expected-error @below {{expected axis(...) in 'tosa.reverse'}}
  %0 = tosa.reverse %x axis() : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @misspelt_keyword(%x: tensor<2x3xf32>) {
  // expected-error @below {{cannot read 'tosa.maximum': 'nanmode' is no attribute}}
  %0 = tosa.maximum %x, %x nanmode<IGNORE> : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @unknown_case(%x: tensor<2x3xf32>) {
  // expected-error @below {{cannot read 'tosa.maximum': 'SOMETIMES' is no nan_mode}}
  %0 = tosa.maximum %x, %x nan_mode<SOMETIMES> : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @newer_op(%x: tensor<2x3xf32>) {
  // expected-error @below {{cannot read 'tosa.argmin': this release of MLIR has no such op}}
  %0 = tosa.argmin %x axis(0) : (tensor<2x3xf32>) -> tensor<3xi32>
  return
}

// -----

func.func @newer_attribute(%x: tensor<2xi8>) {
  // expected-error @below {{cannot read 'tosa.cast': input_unsigned has no equivalent}}
  %0 = tosa.cast %x input_unsigned(true) : (tensor<2xi8>) -> tensor<2xf32>
  return
}

// -----

// LLVM 22 parses this, but would convert signed numbers.
func.func @newer_attribute_in_a_dictionary(%x: tensor<2xi8>) {
  // expected-error @below {{cannot read 'tosa.cast': input_unsigned has no equivalent}}
  %0 = tosa.cast %x {input_unsigned = true} : (tensor<2xi8>) -> tensor<2xf32>
  return
}

// -----

// CHECK-LABEL: @newer_property_at_its_default
// CHECK: tosa.cast %arg0 :
func.func @newer_property_at_its_default(%x: tensor<2xi8>) {
  %0 = "tosa.cast"(%x) <{input_unsigned = false}> : (tensor<2xi8>) -> tensor<2xf32>
  return
}

// -----

func.func @other_dialects_stay_unregistered(%x: tensor<2x3xf32>) {
  %0 = tosa.reverse %x axis(0) : (tensor<2x3xf32>) -> tensor<2x3xf32>
  // expected-error @below {{unregistered operation 'my.op'}}
  "my.op"() : () -> ()
  return
}

// -----

func.func @newer_text_is_not_mended(%x: tensor<2x3xf32>, %row: tensor<3xf32>) {
  %0 = tosa.reverse %x axis(0) : (tensor<2x3xf32>) -> tensor<2x3xf32>
  // expected-error @below {{operands don't have matching ranks}}
  %1 = tosa.add %0, %row : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  return
}
