// The attribute is that of release 0.1.0. It means nothing now, and does not stop any step.
// RUN: tosa-py-opt %s --tosa-prepare=target=ethos-u85 -o %t.once && FileCheck %s < %t.once
// RUN: tosa-py-opt %t.once --tosa-simplify -o %t.plain && FileCheck %s --check-prefix=PLAIN < %t.plain
// RUN: tosa-py-opt %t.plain --tosa-prepare=target=ethos-u85 -o %t.twice && FileCheck %s < %t.twice
// RUN: tosa-py-check %s %t.twice

// CHECK: %[[SUM:.*]] = tosa.add
// CHECK-NOT: tosa.add
// CHECK: %[[Y:.*]] = tosa.rescale %[[SUM]], {{.*}} -> tensor<4x8xi8>
// CHECK-NEXT: return %[[Y]]
// PLAIN: %[[Y:.*]] = tosa.rescale %arg0, {{.*}} -> tensor<4x8xi8>
// PLAIN-NEXT: return %[[Y]]
module attributes {tosa_py.tuned = "ethos-u85"} {
func.func @main(%x: tensor<4x8xi8>) -> tensor<4x8xi8> {
  %y_m = "tosa.const"() <{values = dense<1500000000> : tensor<1xi32>}> : () -> tensor<1xi32>
  %y_s = "tosa.const"() <{values = dense<31> : tensor<1xi8>}> : () -> tensor<1xi8>
  %y_i = "tosa.const"() <{values = dense<3> : tensor<1xi8>}> : () -> tensor<1xi8>
  %y_o = "tosa.const"() <{values = dense<-5> : tensor<1xi8>}> : () -> tensor<1xi8>
  %y = tosa.rescale %x, %y_m, %y_s, %y_i, %y_o {scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false} : (tensor<4x8xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<4x8xi8>
  return %y : tensor<4x8xi8>
}
}
