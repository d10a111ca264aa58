"builtin.module"() ({
  "func.func"() <{function_type = (tensor<1x4x4x2xi8>, tensor<2x1x1x2xi8>, tensor<2xi32>, tensor<1x2x2x2xf32>, tensor<2x1x1x2xf32>, tensor<2xf32>) -> (), sym_name = "main"}> ({
  ^bb0(%arg0: tensor<1x4x4x2xi8>, %arg1: tensor<2x1x1x2xi8>, %arg2: tensor<2xi32>, %arg3: tensor<1x2x2x2xf32>, %arg4: tensor<2x1x1x2xf32>, %arg5: tensor<2xf32>):
    %0 = "tosa.const"() <{value = dense<2> : tensor<1xi8>}> : () -> tensor<1xi8>
    %1 = "tosa.const_shape"() <{value = dense<0> : tensor<8xindex>}> : () -> !tosa.shape<8>
    %2 = "tosa.const_shape"() <{value = dense<1> : tensor<4xindex>}> : () -> !tosa.shape<4>
    %3 = "tosa.conv2d"(%arg0, %arg1, %arg2) <{acc_type = i32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, quantization_info = #tosa.conv_quant<input_zp = 3, weight_zp = -4>, stride = array<i64: 1, 1>}> : (tensor<1x4x4x2xi8>, tensor<2x1x1x2xi8>, tensor<2xi32>) -> tensor<1x4x4x2xi32>
    %4 = "tosa.mul"(%3, %3, %0) : (tensor<1x4x4x2xi32>, tensor<1x4x4x2xi32>, tensor<1xi8>) -> tensor<1x4x4x2xi32>
    %5 = "tosa.add"(%4, %4) : (tensor<1x4x4x2xi32>, tensor<1x4x4x2xi32>) -> tensor<1x4x4x2xi32>
    %6 = "tosa.rescale"(%5) <{double_round = true, input_zp = 0 : i32, multiplier = array<i32: 1073741824>, output_unsigned = true, output_zp = 200 : i32, per_channel = false, scale32 = true, shift = array<i8: 40>}> : (tensor<1x4x4x2xi32>) -> tensor<1x4x4x2xi8>
    %7 = "tosa.pad"(%6, %1) <{quantization_info = #tosa.pad_quant<input_zp = -7>}> : (tensor<1x4x4x2xi8>, !tosa.shape<8>) -> tensor<1x4x4x2xi8>
    %8 = "tosa.tile"(%7, %2) : (tensor<1x4x4x2xi8>, !tosa.shape<4>) -> tensor<1x4x4x2xi8>
    %9 = "tosa.clamp"(%arg3) <{max_fp = 6.000000e+00 : f32, max_int = 6 : i64, min_fp = 0.000000e+00 : f32, min_int = 0 : i64, nan_mode = "IGNORE"}> : (tensor<1x2x2x2xf32>) -> tensor<1x2x2x2xf32>
    %10 = "tosa.max_pool2d"(%9) <{kernel = array<i64: 1, 1>, nan_mode = "IGNORE", pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}> : (tensor<1x2x2x2xf32>) -> tensor<1x2x2x2xf32>
    %11 = "tosa.minimum"(%10, %10) <{nan_mode = "IGNORE"}> : (tensor<1x2x2x2xf32>, tensor<1x2x2x2xf32>) -> tensor<1x2x2x2xf32>
    %12 = "tosa.argmax"(%11) <{axis = 3 : i32, nan_mode = "PROPAGATE"}> : (tensor<1x2x2x2xf32>) -> tensor<1x2x2xi32>
    %13 = "tosa.transpose_conv2d"(%arg3, %arg4, %arg5) <{acc_type = f32, out_pad = array<i64: 0, 0, 0, 0>, out_shape = array<i64: 1, 2, 2, 2>, stride = array<i64: 1, 1>}> : (tensor<1x2x2x2xf32>, tensor<2x1x1x2xf32>, tensor<2xf32>) -> tensor<1x2x2x2xf32>
    "func.call"() <{callee = @elsewhere}> : () -> ()
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = () -> (), sym_name = "elsewhere", sym_visibility = "private"}> ({
  }) : () -> ()
}) : () -> ()

