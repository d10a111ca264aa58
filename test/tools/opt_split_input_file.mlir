// RUN: not tosa-py-opt %s --split-input-file 2> %t.log | FileCheck %s
// RUN: FileCheck %s --check-prefix=ERROR < %t.log
// RUN: tosa-py-opt %s --split-input-file --verify-diagnostics | FileCheck %s
// RUN: sed 's/undeclared SSA/something else/' %s | not tosa-py-opt --split-input-file --verify-diagnostics 2>&1 \
// RUN:   | FileCheck %s --check-prefix=MISMATCH

// MISMATCH: <stdin>:19:10: error: unexpected error: use of
// MISMATCH: <stdin>:18:6: error: expected error "use of {{.*}}" was not produced

// CHECK: @first
func.func @first() { return }

// -----

// CHECK-COUNT-2: {{^// [-]+$}}
// ERROR: opt_split_input_file.mlir:19:10: error: use of undeclared
func.func @broken() -> i1 {
  // expected-error@below {{use of undeclared SSA}}
  return %missing : i1
}

// -----

// CHECK: @after_a_failed_part
func.func @after_a_failed_part() { return }
