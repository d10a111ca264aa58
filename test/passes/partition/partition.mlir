// RUN: tosa-py-opt %s --tosa-partition=target=ethos-u55 --remarks-filter=partition -o %t 2> %t.log
// RUN: FileCheck %s < %t
// RUN: FileCheck %s --check-prefix=LOG < %t.log
// RUN: tosa-py-check %s %t
// RUN: tosa-py-opt %t --tosa-report-unsupported="target=ethos-u55 strict" -o /dev/null
// RUN: tosa-py-opt %t --tosa-partition=target=ethos-u55 | diff - %t

// Each piece has its own copy of the constant, and the abs runs as early as it can.
// CHECK-LABEL: @path_through_the_host_splits_a_piece(
// CHECK-SAME: attributes {tosa_py.host}
// CHECK: %[[FIRST:.*]]:3 = call @path_through_the_host_splits_a_piece_device_0(%arg0)
// CHECK-NEXT: %[[XOR:.*]] = tosa.bitwise_xor %[[FIRST]]#1,
// CHECK-NEXT: %[[LAST:.*]] = call @path_through_the_host_splits_a_piece_device_1(%[[XOR]], %[[FIRST]]#0)
// CHECK-NEXT: return %[[LAST]], %[[FIRST]]#2
// CHECK: func.func private @path_through_the_host_splits_a_piece_device_0{{.*}}{tosa_py.device = "ethos-u55"}
// CHECK: %[[C:.*]] = "tosa.const"() <{values = dense<37>
// CHECK: %[[WIDE:.*]] = tosa.cast %arg0
// CHECK: %[[SUM:.*]] = tosa.add %[[WIDE]], %[[C]]
// CHECK-NEXT: %[[ABS:.*]] = tosa.abs %[[WIDE]]
// CHECK-NEXT: return %[[WIDE]], %[[SUM]], %[[ABS]]
// CHECK: func.func private @path_through_the_host_splits_a_piece_device_1
// CHECK: %[[COPY:.*]] = "tosa.const"() <{values = dense<37>
// CHECK: %[[MOST:.*]] = tosa.maximum %arg0, %arg1
// CHECK: tosa.sub %[[MOST]], %[[COPY]]
// LOG-DAG: remark:{{.*}}tosa.bitwise_xor
func.func @path_through_the_host_splits_a_piece(%x: tensor<8xi8>) -> (tensor<8xi32>, tensor<8xi32>) {
  %c = "tosa.const"() {values = dense<37> : tensor<1xi32>} : () -> tensor<1xi32>
  %wide = tosa.cast %x : (tensor<8xi8>) -> tensor<8xi32>
  %sum = tosa.add %wide, %c : (tensor<8xi32>, tensor<1xi32>) -> tensor<8xi32>
  %mixed = tosa.bitwise_xor %sum, %c : (tensor<8xi32>, tensor<1xi32>) -> tensor<8xi32>
  %most = tosa.maximum %mixed, %wide : (tensor<8xi32>, tensor<8xi32>) -> tensor<8xi32>
  %y = tosa.sub %most, %c : (tensor<8xi32>, tensor<1xi32>) -> tensor<8xi32>
  %abs = tosa.abs %wide : (tensor<8xi32>) -> tensor<8xi32>
  return %y, %abs : tensor<8xi32>, tensor<8xi32>
}

// CHECK-LABEL: @branches_share_their_pieces(
// CHECK-NEXT: %[[FIRST:.*]]:2 = call @branches_share_their_pieces_device_0(%arg0, %arg1)
// CHECK-NEXT: %[[A:.*]] = tosa.bitwise_not %[[FIRST]]#0
// CHECK-NEXT: %[[B:.*]] = tosa.bitwise_not %[[FIRST]]#1
// CHECK-NEXT: %[[LAST:.*]]:2 = call @branches_share_their_pieces_device_1(%[[A]], %[[B]])
// CHECK-NEXT: return %[[LAST]]#0, %[[LAST]]#1
func.func @branches_share_their_pieces(%a: tensor<8xi32>, %b: tensor<8xi32>) -> (tensor<8xi32>, tensor<8xi32>) {
  %a1 = tosa.clz %a : (tensor<8xi32>) -> tensor<8xi32>
  %a2 = tosa.bitwise_not %a1 : (tensor<8xi32>) -> tensor<8xi32>
  %a3 = tosa.abs %a2 : (tensor<8xi32>) -> tensor<8xi32>
  %b1 = tosa.clz %b : (tensor<8xi32>) -> tensor<8xi32>
  %b2 = tosa.bitwise_not %b1 : (tensor<8xi32>) -> tensor<8xi32>
  %b3 = tosa.abs %b2 : (tensor<8xi32>) -> tensor<8xi32>
  return %a3, %b3 : tensor<8xi32>, tensor<8xi32>
}

// CHECK-LABEL: @what_all_runs_is_one_piece(
// CHECK-NEXT: %[[Y:.*]] = call @what_all_runs_is_one_piece_device_0(%arg0)
// CHECK-NEXT: return %[[Y]]
// CHECK: func.func private @what_all_runs_is_one_piece_device_0
// CHECK-NEXT: %[[ZEROS:.*]] = tosa.clz %arg0
// CHECK-NEXT: tosa.add %[[ZEROS]], %arg0
func.func @what_all_runs_is_one_piece(%x: tensor<8xi32>) -> tensor<8xi32> {
  %zeros = tosa.clz %x : (tensor<8xi32>) -> tensor<8xi32>
  %y = tosa.add %zeros, %x : (tensor<8xi32>, tensor<8xi32>) -> tensor<8xi32>
  return %y : tensor<8xi32>
}

// CHECK-LABEL: @what_nothing_runs_stays(
// CHECK-NEXT: %[[Y:.*]] = tosa.exp %arg0
// CHECK-NEXT: return %[[Y]]
// LOG-DAG: ethos-u55 runs nothing of this function
func.func @what_nothing_runs_stays(%x: tensor<8xf32>) -> tensor<8xf32> {
  %y = tosa.exp %x : (tensor<8xf32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// The second reshape joins the piece that follows it.
// CHECK-LABEL: @reshape_alone_is_no_piece(
// CHECK: %[[IDS:.*]] = tosa.reshape %arg1,
// CHECK-NEXT: %[[ROWS:.*]] = tosa.gather %arg0, %[[IDS]]
// CHECK-NEXT: call @reshape_alone_is_no_piece_device_0(%[[ROWS]]) : (tensor<1x2x4xi8>) -> tensor<8xi32>
func.func @reshape_alone_is_no_piece(%table: tensor<1x8x4xi8>, %ids: tensor<2xi32>) -> tensor<8xi32> {
  %row = tosa.const_shape {values = dense<[1, 2]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %indices = tosa.reshape %ids, %row : (tensor<2xi32>, !tosa.shape<2>) -> tensor<1x2xi32>
  %rows = tosa.gather %table, %indices : (tensor<1x8x4xi8>, tensor<1x2xi32>) -> tensor<1x2x4xi8>
  %line = tosa.const_shape {values = dense<[8]> : tensor<1xindex>} : () -> !tosa.shape<1>
  %flat = tosa.reshape %rows, %line : (tensor<1x2x4xi8>, !tosa.shape<1>) -> tensor<8xi8>
  %y = tosa.cast %flat : (tensor<8xi8>) -> tensor<8xi32>
  return %y : tensor<8xi32>
}

// CHECK-LABEL: @floats_stay_on_the_host(
// CHECK-NEXT: %[[WIDE:.*]] = call @floats_stay_on_the_host_device_0(%arg0) : (tensor<8xi8>) -> tensor<8xi32>
// CHECK-NEXT: %[[FLOATS:.*]] = tosa.cast %[[WIDE]] : (tensor<8xi32>) -> tensor<8xf32>
// CHECK-NEXT: tosa.add %[[FLOATS]], %[[FLOATS]]
func.func @floats_stay_on_the_host(%x: tensor<8xi8>) -> tensor<8xf32> {
  %wide = tosa.cast %x : (tensor<8xi8>) -> tensor<8xi32>
  %floats = tosa.cast %wide : (tensor<8xi32>) -> tensor<8xf32>
  %y = tosa.add %floats, %floats : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: @i64_stays_on_the_host(
// CHECK-NEXT: %[[WIDE:.*]] = call @i64_stays_on_the_host_device_0(%arg0) : (tensor<8xi8>) -> tensor<8xi32>
// CHECK-NEXT: %[[LONG:.*]] = tosa.cast %[[WIDE]] : (tensor<8xi32>) -> tensor<8xi64>
// CHECK-NEXT: tosa.add %[[LONG]], %[[LONG]]
func.func @i64_stays_on_the_host(%x: tensor<8xi8>) -> tensor<8xi64> {
  %wide = tosa.cast %x : (tensor<8xi8>) -> tensor<8xi32>
  %long = tosa.cast %wide : (tensor<8xi32>) -> tensor<8xi64>
  %y = tosa.add %long, %long : (tensor<8xi64>, tensor<8xi64>) -> tensor<8xi64>
  return %y : tensor<8xi64>
}

// The device takes no weights from run time, and i48 cannot cross to it.
// CHECK-LABEL: @rescale_stays_with_its_convolution(
// CHECK: %[[WORDS:.*]] = call @rescale_stays_with_its_convolution_device_0(%arg0)
// CHECK: %[[SUM:.*]] = tosa.conv2d %[[WORDS]], %arg1,
// CHECK: %[[Y:.*]] = tosa.rescale %[[SUM]],
// CHECK-NEXT: return %[[Y]]
func.func @rescale_stays_with_its_convolution(%x: tensor<1x2x2x3xi8>, %w: tensor<2x1x1x3xi8>) -> tensor<1x2x2x2xi16> {
  %words = tosa.cast %x : (tensor<1x2x2x3xi8>) -> tensor<1x2x2x3xi16>
  %bias = "tosa.const"() {values = dense<0> : tensor<2xi48>} : () -> tensor<2xi48>
  %xz = "tosa.const"() {values = dense<0> : tensor<1xi16>} : () -> tensor<1xi16>
  %wz = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %sum = tosa.conv2d %words, %w, %bias, %xz, %wz {pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = i48} : (tensor<1x2x2x3xi16>, tensor<2x1x1x3xi8>, tensor<2xi48>, tensor<1xi16>, tensor<1xi8>) -> tensor<1x2x2x2xi48>
  %multiplier = "tosa.const"() {values = dense<16384> : tensor<1xi16>} : () -> tensor<1xi16>
  %shift = "tosa.const"() {values = dense<16> : tensor<1xi8>} : () -> tensor<1xi8>
  %wide_zero = "tosa.const"() {values = dense<0> : tensor<1xi48>} : () -> tensor<1xi48>
  %y = tosa.rescale %sum, %multiplier, %shift, %wide_zero, %xz {scale32 = false, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false} : (tensor<1x2x2x2xi48>, tensor<1xi16>, tensor<1xi8>, tensor<1xi48>, tensor<1xi16>) -> tensor<1x2x2x2xi16>
  return %y : tensor<1x2x2x2xi16>
}

// CHECK-LABEL: @region_is_not_split(
// CHECK-NEXT: %[[BEFORE:.*]] = call @region_is_not_split_device_0(%arg1)
// CHECK-NEXT: %[[CHOSEN:.*]] = tosa.cond_if %arg0 (%{{.*}} = %[[BEFORE]])
// CHECK: tosa.clz
// CHECK: call @region_is_not_split_device_1(%[[CHOSEN]], %[[BEFORE]])
func.func @region_is_not_split(%c: tensor<i1>, %x: tensor<4xi32>) -> tensor<4xi32> {
  %a = tosa.clz %x : (tensor<4xi32>) -> tensor<4xi32>
  %r = "tosa.cond_if"(%c, %a) ({
  ^bb0(%b: tensor<4xi32>):
    %y = tosa.clz %b : (tensor<4xi32>) -> tensor<4xi32>
    tosa.yield %y : tensor<4xi32>
  }, {
  ^bb0(%b: tensor<4xi32>):
    tosa.yield %b : tensor<4xi32>
  }) : (tensor<i1>, tensor<4xi32>) -> tensor<4xi32>
  %s = tosa.add %r, %a : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  return %s : tensor<4xi32>
}
