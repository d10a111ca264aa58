// RUN: tosa-py-opt %s --tosa-simplify | FileCheck %s

// CHECK-LABEL: @spell_gather(
// CHECK: %[[V0:.*]] = tosa.slice %arg0{{.*}} -> tensor<5x2x4x3xf32>
// CHECK-NEXT: %[[V1:.*]] = tosa.concat %arg0{{.*}} -> tensor<5x6x4x3xf32>
// CHECK-NEXT: return %[[V1]]
func.func @spell_gather(%arg0: tensor<5x4x4x3xf32>) -> tensor<5x6x4x3xf32> {
  %0 = tosa.const_shape  {values = dense<[1, 240, 1]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %1 = tosa.reshape %arg0, %0 : (tensor<5x4x4x3xf32>, !tosa.shape<3>) -> tensor<1x240x1xf32>
  %2 = "tosa.const"() <{values = dense<"0x000000000100000002000000030000000400000005000000060000000700000008000000090000000A0000000B0000000C0000000D0000000E0000000F000000100000001100000012000000130000001400000015000000160000001700000018000000190000001A0000001B0000001C0000001D0000001E0000001F000000200000002100000022000000230000002400000025000000260000002700000028000000290000002A0000002B0000002C0000002D0000002E0000002F000000000000000100000002000000030000000400000005000000060000000700000008000000090000000A0000000B0000000C0000000D0000000E0000000F0000001000000011000000120000001300000014000000150000001600000017000000300000003100000032000000330000003400000035000000360000003700000038000000390000003A0000003B0000003C0000003D0000003E0000003F000000400000004100000042000000430000004400000045000000460000004700000048000000490000004A0000004B0000004C0000004D0000004E0000004F000000500000005100000052000000530000005400000055000000560000005700000058000000590000005A0000005B0000005C0000005D0000005E0000005F000000300000003100000032000000330000003400000035000000360000003700000038000000390000003A0000003B0000003C0000003D0000003E0000003F0000004000000041000000420000004300000044000000450000004600000047000000600000006100000062000000630000006400000065000000660000006700000068000000690000006A0000006B0000006C0000006D0000006E0000006F000000700000007100000072000000730000007400000075000000760000007700000078000000790000007A0000007B0000007C0000007D0000007E0000007F000000800000008100000082000000830000008400000085000000860000008700000088000000890000008A0000008B0000008C0000008D0000008E0000008F000000600000006100000062000000630000006400000065000000660000006700000068000000690000006A0000006B0000006C0000006D0000006E0000006F0000007000000071000000720000007300000074000000750000007600000077000000900000009100000092000000930000009400000095000000960000009700000098000000990000009A0000009B0000009C0000009D0000009E0000009F000000A0000000A1000000A2000000A3000000A4000000A5000000A6000000A7000000A8000000A9000000AA000000AB000000AC000000AD000000AE000000AF000000B0000000B1000000B2000000B3000000B4000000B5000000B6000000B7000000B8000000B9000000BA000000BB000000BC000000BD000000BE000000BF000000900000009100000092000000930000009400000095000000960000009700000098000000990000009A0000009B0000009C0000009D0000009E0000009F000000A0000000A1000000A2000000A3000000A4000000A5000000A6000000A7000000C0000000C1000000C2000000C3000000C4000000C5000000C6000000C7000000C8000000C9000000CA000000CB000000CC000000CD000000CE000000CF000000D0000000D1000000D2000000D3000000D4000000D5000000D6000000D7000000D8000000D9000000DA000000DB000000DC000000DD000000DE000000DF000000E0000000E1000000E2000000E3000000E4000000E5000000E6000000E7000000E8000000E9000000EA000000EB000000EC000000ED000000EE000000EF000000C0000000C1000000C2000000C3000000C4000000C5000000C6000000C7000000C8000000C9000000CA000000CB000000CC000000CD000000CE000000CF000000D0000000D1000000D2000000D3000000D4000000D5000000D6000000D7000000"> : tensor<1x360xi32>}> : () -> tensor<1x360xi32>
  %3 = tosa.gather %1, %2 : (tensor<1x240x1xf32>, tensor<1x360xi32>) -> tensor<1x360x1xf32>
  %4 = tosa.const_shape  {values = dense<[5, 6, 4, 3]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %5 = tosa.reshape %3, %4 : (tensor<1x360x1xf32>, !tosa.shape<4>) -> tensor<5x6x4x3xf32>
  return %5 : tensor<5x6x4x3xf32>
}

// CHECK-LABEL: @spell_gather_not_if_indices_are_irregular(
// CHECK: %[[V0:.*]] = tosa.reshape %arg0{{.*}} -> tensor<1x7x1xf32>
// CHECK: %[[V1:.*]] = tosa.gather %[[V0]]{{.*}} -> tensor<1x6x1xf32>
// CHECK: %[[V2:.*]] = tosa.reshape %[[V1]]{{.*}} -> tensor<6xf32>
// CHECK-NEXT: return %[[V2]]
func.func @spell_gather_not_if_indices_are_irregular(%arg0: tensor<7xf32>) -> tensor<6xf32> {
  %0 = tosa.const_shape  {values = dense<[1, 7, 1]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %1 = tosa.reshape %arg0, %0 : (tensor<7xf32>, !tosa.shape<3>) -> tensor<1x7x1xf32>
  %2 = "tosa.const"() <{values = dense<[[3, 0, 5, 1, 1, 6]]> : tensor<1x6xi32>}> : () -> tensor<1x6xi32>
  %3 = tosa.gather %1, %2 : (tensor<1x7x1xf32>, tensor<1x6xi32>) -> tensor<1x6x1xf32>
  %4 = tosa.const_shape  {values = dense<6> : tensor<1xindex>} : () -> !tosa.shape<1>
  %5 = tosa.reshape %3, %4 : (tensor<1x6x1xf32>, !tosa.shape<1>) -> tensor<6xf32>
  return %5 : tensor<6xf32>
}

// CHECK-LABEL: @bilinear_resize(
// CHECK: %[[V0:.*]] = tosa.reshape %arg0{{.*}} -> tensor<2x3x4x1xf32>
// CHECK: %[[V1:.*]] = tosa.resize %[[V0]]{{.*}} -> tensor<2x6x7x1xf32>
// CHECK: %[[V2:.*]] = tosa.reshape %[[V1]]{{.*}} -> tensor<1x2x6x7xf32>
// CHECK-NEXT: return %[[V2]]
func.func @bilinear_resize(%arg0: tensor<1x2x3x4xf32>) -> tensor<1x2x6x7xf32> {
  %0 = tosa.const_shape  {values = dense<[1, 24, 1]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %1 = tosa.reshape %arg0, %0 : (tensor<1x2x3x4xf32>, !tosa.shape<3>) -> tensor<1x24x1xf32>
  %2 = "tosa.const"() <{values = dense<[[0, 0, 0, 1, 2, 2, 3, 0, 0, 0, 1, 2, 2, 3, 0, 0, 0, 1, 2, 2, 3, 4, 4, 4, 5, 6, 6, 7, 4, 4, 4, 5, 6, 6, 7, 8, 8, 8, 9, 10, 10, 11, 12, 12, 12, 13, 14, 14, 15, 12, 12, 12, 13, 14, 14, 15, 12, 12, 12, 13, 14, 14, 15, 16, 16, 16, 17, 18, 18, 19, 16, 16, 16, 17, 18, 18, 19, 20, 20, 20, 21, 22, 22, 23]]> : tensor<1x84xi32>}> : () -> tensor<1x84xi32>
  %3 = tosa.gather %1, %2 : (tensor<1x24x1xf32>, tensor<1x84xi32>) -> tensor<1x84x1xf32>
  %4 = tosa.const_shape  {values = dense<[1, 2, 6, 7]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %5 = tosa.reshape %3, %4 : (tensor<1x84x1xf32>, !tosa.shape<4>) -> tensor<1x2x6x7xf32>
  %6 = tosa.reshape %arg0, %0 : (tensor<1x2x3x4xf32>, !tosa.shape<3>) -> tensor<1x24x1xf32>
  %7 = "tosa.const"() <{values = dense<[[1, 1, 1, 2, 3, 3, 3, 1, 1, 1, 2, 3, 3, 3, 1, 1, 1, 2, 3, 3, 3, 5, 5, 5, 6, 7, 7, 7, 5, 5, 5, 6, 7, 7, 7, 9, 9, 9, 10, 11, 11, 11, 13, 13, 13, 14, 15, 15, 15, 13, 13, 13, 14, 15, 15, 15, 13, 13, 13, 14, 15, 15, 15, 17, 17, 17, 18, 19, 19, 19, 17, 17, 17, 18, 19, 19, 19, 21, 21, 21, 22, 23, 23, 23]]> : tensor<1x84xi32>}> : () -> tensor<1x84xi32>
  %8 = tosa.gather %6, %7 : (tensor<1x24x1xf32>, tensor<1x84xi32>) -> tensor<1x84x1xf32>
  %9 = tosa.reshape %8, %4 : (tensor<1x84x1xf32>, !tosa.shape<4>) -> tensor<1x2x6x7xf32>
  %10 = tosa.reshape %arg0, %0 : (tensor<1x2x3x4xf32>, !tosa.shape<3>) -> tensor<1x24x1xf32>
  %11 = "tosa.const"() <{values = dense<[[4, 4, 4, 5, 6, 6, 7, 4, 4, 4, 5, 6, 6, 7, 4, 4, 4, 5, 6, 6, 7, 8, 8, 8, 9, 10, 10, 11, 8, 8, 8, 9, 10, 10, 11, 8, 8, 8, 9, 10, 10, 11, 16, 16, 16, 17, 18, 18, 19, 16, 16, 16, 17, 18, 18, 19, 16, 16, 16, 17, 18, 18, 19, 20, 20, 20, 21, 22, 22, 23, 20, 20, 20, 21, 22, 22, 23, 20, 20, 20, 21, 22, 22, 23]]> : tensor<1x84xi32>}> : () -> tensor<1x84xi32>
  %12 = tosa.gather %10, %11 : (tensor<1x24x1xf32>, tensor<1x84xi32>) -> tensor<1x84x1xf32>
  %13 = tosa.const_shape  {values = dense<[1, 2, 6, 7]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %14 = tosa.reshape %12, %13 : (tensor<1x84x1xf32>, !tosa.shape<4>) -> tensor<1x2x6x7xf32>
  %15 = tosa.reshape %arg0, %0 : (tensor<1x2x3x4xf32>, !tosa.shape<3>) -> tensor<1x24x1xf32>
  %16 = "tosa.const"() <{values = dense<[[5, 5, 5, 6, 7, 7, 7, 5, 5, 5, 6, 7, 7, 7, 5, 5, 5, 6, 7, 7, 7, 9, 9, 9, 10, 11, 11, 11, 9, 9, 9, 10, 11, 11, 11, 9, 9, 9, 10, 11, 11, 11, 17, 17, 17, 18, 19, 19, 19, 17, 17, 17, 18, 19, 19, 19, 17, 17, 17, 18, 19, 19, 19, 21, 21, 21, 22, 23, 23, 23, 21, 21, 21, 22, 23, 23, 23, 21, 21, 21, 22, 23, 23, 23]]> : tensor<1x84xi32>}> : () -> tensor<1x84xi32>
  %17 = tosa.gather %15, %16 : (tensor<1x24x1xf32>, tensor<1x84xi32>) -> tensor<1x84x1xf32>
  %18 = tosa.const_shape  {values = dense<[1, 2, 6, 7]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %19 = tosa.reshape %17, %18 : (tensor<1x84x1xf32>, !tosa.shape<4>) -> tensor<1x2x6x7xf32>
  %20 = "tosa.const"() <{values = dense<[[[[0.000000e+00, 0.357142866, 0.928571403, 5.000000e-01, 0.0714285746, 0.642857134, 0.214285716]]]]> : tensor<1x1x1x7xf32>}> : () -> tensor<1x1x1x7xf32>
  %21 = tosa.sub %9, %5 : (tensor<1x2x6x7xf32>, tensor<1x2x6x7xf32>) -> tensor<1x2x6x7xf32>
  %22 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %23 = tosa.mul %21, %20, %22 : (tensor<1x2x6x7xf32>, tensor<1x1x1x7xf32>, tensor<1xi8>) -> tensor<1x2x6x7xf32>
  %24 = tosa.add %5, %23 : (tensor<1x2x6x7xf32>, tensor<1x2x6x7xf32>) -> tensor<1x2x6x7xf32>
  %25 = tosa.sub %19, %14 : (tensor<1x2x6x7xf32>, tensor<1x2x6x7xf32>) -> tensor<1x2x6x7xf32>
  %26 = tosa.mul %25, %20, %22 : (tensor<1x2x6x7xf32>, tensor<1x1x1x7xf32>, tensor<1xi8>) -> tensor<1x2x6x7xf32>
  %27 = tosa.add %26, %14 : (tensor<1x2x6x7xf32>, tensor<1x2x6x7xf32>) -> tensor<1x2x6x7xf32>
  %28 = "tosa.const"() <{values = dense<[[[[0.000000e+00], [2.500000e-01], [7.500000e-01], [2.500000e-01], [7.500000e-01], [2.500000e-01]]]]> : tensor<1x1x6x1xf32>}> : () -> tensor<1x1x6x1xf32>
  %29 = tosa.sub %27, %24 : (tensor<1x2x6x7xf32>, tensor<1x2x6x7xf32>) -> tensor<1x2x6x7xf32>
  %30 = tosa.mul %29, %28, %22 : (tensor<1x2x6x7xf32>, tensor<1x1x6x1xf32>, tensor<1xi8>) -> tensor<1x2x6x7xf32>
  %31 = tosa.add %24, %30 : (tensor<1x2x6x7xf32>, tensor<1x2x6x7xf32>) -> tensor<1x2x6x7xf32>
  return %31 : tensor<1x2x6x7xf32>
}

// CHECK-LABEL: @bilinear_resize_not_if_weights_are_not_linear(
// CHECK: %[[V0:.*]] = tosa.reshape %arg0{{.*}} -> tensor<1x24x1xf32>
// CHECK: %[[V1:.*]] = tosa.gather %[[V0]]{{.*}} -> tensor<1x84x1xf32>
// CHECK: %[[V2:.*]] = tosa.reshape %[[V1]]{{.*}} -> tensor<1x2x6x7xf32>
// CHECK: %[[V3:.*]] = tosa.gather %[[V0]]{{.*}} -> tensor<1x84x1xf32>
// CHECK-NEXT: %[[V4:.*]] = tosa.reshape %[[V3]]{{.*}} -> tensor<1x2x6x7xf32>
// CHECK: %[[V5:.*]] = tosa.gather %[[V0]]{{.*}} -> tensor<1x84x1xf32>
// CHECK-NEXT: %[[V6:.*]] = tosa.reshape %[[V5]]{{.*}} -> tensor<1x2x6x7xf32>
// CHECK: %[[V7:.*]] = tosa.gather %[[V0]]{{.*}} -> tensor<1x84x1xf32>
// CHECK-NEXT: %[[V8:.*]] = tosa.reshape %[[V7]]{{.*}} -> tensor<1x2x6x7xf32>
// CHECK: %[[V9:.*]] = tosa.sub %[[V4]]{{.*}} -> tensor<1x2x6x7xf32>
// CHECK: %[[V10:.*]] = tosa.mul %[[V9]]{{.*}} -> tensor<1x2x6x7xf32>
// CHECK-NEXT: %[[V11:.*]] = tosa.add %[[V2]]{{.*}} -> tensor<1x2x6x7xf32>
// CHECK-NEXT: %[[V12:.*]] = tosa.sub %[[V8]]{{.*}} -> tensor<1x2x6x7xf32>
// CHECK-NEXT: %[[V13:.*]] = tosa.mul %[[V12]]{{.*}} -> tensor<1x2x6x7xf32>
// CHECK-NEXT: %[[V14:.*]] = tosa.add %[[V13]]{{.*}} -> tensor<1x2x6x7xf32>
// CHECK: %[[V15:.*]] = tosa.sub %[[V14]]{{.*}} -> tensor<1x2x6x7xf32>
// CHECK-NEXT: %[[V16:.*]] = tosa.mul %[[V15]]{{.*}} -> tensor<1x2x6x7xf32>
// CHECK-NEXT: %[[V17:.*]] = tosa.add %[[V11]]{{.*}} -> tensor<1x2x6x7xf32>
// CHECK-NEXT: return %[[V17]]
func.func @bilinear_resize_not_if_weights_are_not_linear(%arg0: tensor<1x2x3x4xf32>) -> tensor<1x2x6x7xf32> {
  %0 = tosa.const_shape  {values = dense<[1, 24, 1]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %1 = tosa.reshape %arg0, %0 : (tensor<1x2x3x4xf32>, !tosa.shape<3>) -> tensor<1x24x1xf32>
  %2 = "tosa.const"() <{values = dense<[[0, 0, 0, 1, 2, 2, 3, 0, 0, 0, 1, 2, 2, 3, 0, 0, 0, 1, 2, 2, 3, 4, 4, 4, 5, 6, 6, 7, 4, 4, 4, 5, 6, 6, 7, 8, 8, 8, 9, 10, 10, 11, 12, 12, 12, 13, 14, 14, 15, 12, 12, 12, 13, 14, 14, 15, 12, 12, 12, 13, 14, 14, 15, 16, 16, 16, 17, 18, 18, 19, 16, 16, 16, 17, 18, 18, 19, 20, 20, 20, 21, 22, 22, 23]]> : tensor<1x84xi32>}> : () -> tensor<1x84xi32>
  %3 = tosa.gather %1, %2 : (tensor<1x24x1xf32>, tensor<1x84xi32>) -> tensor<1x84x1xf32>
  %4 = tosa.const_shape  {values = dense<[1, 2, 6, 7]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %5 = tosa.reshape %3, %4 : (tensor<1x84x1xf32>, !tosa.shape<4>) -> tensor<1x2x6x7xf32>
  %6 = tosa.reshape %arg0, %0 : (tensor<1x2x3x4xf32>, !tosa.shape<3>) -> tensor<1x24x1xf32>
  %7 = "tosa.const"() <{values = dense<[[1, 1, 1, 2, 3, 3, 3, 1, 1, 1, 2, 3, 3, 3, 1, 1, 1, 2, 3, 3, 3, 5, 5, 5, 6, 7, 7, 7, 5, 5, 5, 6, 7, 7, 7, 9, 9, 9, 10, 11, 11, 11, 13, 13, 13, 14, 15, 15, 15, 13, 13, 13, 14, 15, 15, 15, 13, 13, 13, 14, 15, 15, 15, 17, 17, 17, 18, 19, 19, 19, 17, 17, 17, 18, 19, 19, 19, 21, 21, 21, 22, 23, 23, 23]]> : tensor<1x84xi32>}> : () -> tensor<1x84xi32>
  %8 = tosa.gather %6, %7 : (tensor<1x24x1xf32>, tensor<1x84xi32>) -> tensor<1x84x1xf32>
  %9 = tosa.reshape %8, %4 : (tensor<1x84x1xf32>, !tosa.shape<4>) -> tensor<1x2x6x7xf32>
  %10 = tosa.reshape %arg0, %0 : (tensor<1x2x3x4xf32>, !tosa.shape<3>) -> tensor<1x24x1xf32>
  %11 = "tosa.const"() <{values = dense<[[4, 4, 4, 5, 6, 6, 7, 4, 4, 4, 5, 6, 6, 7, 4, 4, 4, 5, 6, 6, 7, 8, 8, 8, 9, 10, 10, 11, 8, 8, 8, 9, 10, 10, 11, 8, 8, 8, 9, 10, 10, 11, 16, 16, 16, 17, 18, 18, 19, 16, 16, 16, 17, 18, 18, 19, 16, 16, 16, 17, 18, 18, 19, 20, 20, 20, 21, 22, 22, 23, 20, 20, 20, 21, 22, 22, 23, 20, 20, 20, 21, 22, 22, 23]]> : tensor<1x84xi32>}> : () -> tensor<1x84xi32>
  %12 = tosa.gather %10, %11 : (tensor<1x24x1xf32>, tensor<1x84xi32>) -> tensor<1x84x1xf32>
  %13 = tosa.const_shape  {values = dense<[1, 2, 6, 7]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %14 = tosa.reshape %12, %13 : (tensor<1x84x1xf32>, !tosa.shape<4>) -> tensor<1x2x6x7xf32>
  %15 = tosa.reshape %arg0, %0 : (tensor<1x2x3x4xf32>, !tosa.shape<3>) -> tensor<1x24x1xf32>
  %16 = "tosa.const"() <{values = dense<[[5, 5, 5, 6, 7, 7, 7, 5, 5, 5, 6, 7, 7, 7, 5, 5, 5, 6, 7, 7, 7, 9, 9, 9, 10, 11, 11, 11, 9, 9, 9, 10, 11, 11, 11, 9, 9, 9, 10, 11, 11, 11, 17, 17, 17, 18, 19, 19, 19, 17, 17, 17, 18, 19, 19, 19, 17, 17, 17, 18, 19, 19, 19, 21, 21, 21, 22, 23, 23, 23, 21, 21, 21, 22, 23, 23, 23, 21, 21, 21, 22, 23, 23, 23]]> : tensor<1x84xi32>}> : () -> tensor<1x84xi32>
  %17 = tosa.gather %15, %16 : (tensor<1x24x1xf32>, tensor<1x84xi32>) -> tensor<1x84x1xf32>
  %18 = tosa.const_shape  {values = dense<[1, 2, 6, 7]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %19 = tosa.reshape %17, %18 : (tensor<1x84x1xf32>, !tosa.shape<4>) -> tensor<1x2x6x7xf32>
  %20 = "tosa.const"() <{values = dense<[[[[0.000000e+00, 0.127551019, 0.862244904, 2.500000e-01, 0.00510204071, 0.413265318, 0.0459183678]]]]> : tensor<1x1x1x7xf32>}> : () -> tensor<1x1x1x7xf32>
  %21 = tosa.sub %9, %5 : (tensor<1x2x6x7xf32>, tensor<1x2x6x7xf32>) -> tensor<1x2x6x7xf32>
  %22 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %23 = tosa.mul %21, %20, %22 : (tensor<1x2x6x7xf32>, tensor<1x1x1x7xf32>, tensor<1xi8>) -> tensor<1x2x6x7xf32>
  %24 = tosa.add %5, %23 : (tensor<1x2x6x7xf32>, tensor<1x2x6x7xf32>) -> tensor<1x2x6x7xf32>
  %25 = tosa.sub %19, %14 : (tensor<1x2x6x7xf32>, tensor<1x2x6x7xf32>) -> tensor<1x2x6x7xf32>
  %26 = tosa.mul %25, %20, %22 : (tensor<1x2x6x7xf32>, tensor<1x1x1x7xf32>, tensor<1xi8>) -> tensor<1x2x6x7xf32>
  %27 = tosa.add %26, %14 : (tensor<1x2x6x7xf32>, tensor<1x2x6x7xf32>) -> tensor<1x2x6x7xf32>
  %28 = "tosa.const"() <{values = dense<[[[[0.000000e+00], [6.250000e-02], [5.625000e-01], [6.250000e-02], [5.625000e-01], [6.250000e-02]]]]> : tensor<1x1x6x1xf32>}> : () -> tensor<1x1x6x1xf32>
  %29 = tosa.sub %27, %24 : (tensor<1x2x6x7xf32>, tensor<1x2x6x7xf32>) -> tensor<1x2x6x7xf32>
  %30 = tosa.mul %29, %28, %22 : (tensor<1x2x6x7xf32>, tensor<1x1x6x1xf32>, tensor<1xi8>) -> tensor<1x2x6x7xf32>
  %31 = tosa.add %24, %30 : (tensor<1x2x6x7xf32>, tensor<1x2x6x7xf32>) -> tensor<1x2x6x7xf32>
  return %31 : tensor<1x2x6x7xf32>
}
