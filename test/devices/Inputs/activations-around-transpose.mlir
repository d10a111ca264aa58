func.func @main(%arg0: tensor<1x2x6x2xi8>) -> tensor<1x4x2x2xi8> {
  %0 = tosa.const_shape  {values = dense<[0, 0, 2, 0]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %1 = tosa.const_shape  {values = dense<[1, 2, 4, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %2 = tosa.slice %arg0, %0, %1 : (tensor<1x2x6x2xi8>, !tosa.shape<4>, !tosa.shape<4>) -> tensor<1x2x4x2xi8>
  %3 = tosa.clamp %2 {max_val = 50 : i8, min_val = -99 : i8} : (tensor<1x2x4x2xi8>) -> tensor<1x2x4x2xi8>
  %4 = tosa.transpose %3 {perms = array<i32: 0, 2, 1, 3>} : (tensor<1x2x4x2xi8>) -> tensor<1x4x2x2xi8>
  %5 = "tosa.const"() <{values = dense<"0x7F7E7D7C7B7A797877767574737271706F6E6D6C6B6A696867666564636261605F5E5D5C5B5A595857565554535251504F4E4D4C4B4A494847464544434241403F3E3D3C3B3A393837363534333231302F2E2D2C2B2A292827262524232221201F1E1D1C1B1A191817161514131211100F0E0D0C0B0A09080706050403020100FFFEFDFCFBFAF9F8F7F6F5F4F3F2F1F0EFEEEDECEBEAE9E8E7E6E5E4E3E2E1E0DFDEDDDCDBDAD9D8D7D6D5D4D3D2D1D0CFCECDCCCBCAC9C8C7C6C5C4C3C2C1C0BFBEBDBCBBBAB9B8B7B6B5B4B3B2B1B0AFAEADACABAAA9A8A7A6A5A4A3A2A1A09F9E9D9C9B9A999897969594939291908F8E8D8C8B8A89888786858483828180"> : tensor<256xi8>}> : () -> tensor<256xi8>
  %6 = tosa.table %4, %5 : (tensor<1x4x2x2xi8>, tensor<256xi8>) -> tensor<1x4x2x2xi8>
  return %6 : tensor<1x4x2x2xi8>
}
