// A strided convolution, then max pooling.
func.func private @printMemrefF32(tensor<*xf32>) attributes {llvm.emit_c_interface}

func.func @main() {
  %image = tensor.generate {
  ^bb0(%n: index, %y: index, %x: index, %c: index):
    %mixed = affine.apply affine_map<(y, x, c) -> ((y * 5 + x * 3 + c) mod 7)>(%y, %x, %c)
    %whole = arith.index_cast %mixed : index to i32
    %value = arith.sitofp %whole : i32 to f32
    tensor.yield %value : f32
  } : tensor<1x8x8x2xf32>
  %filter = arith.constant dense<[[[[1.0], [-1.0]], [[2.0], [0.5]]], [[[0.0], [3.0]], [[-2.0], [1.0]]]]> : tensor<2x2x2x1xf32>
  %zeros = arith.constant dense<0.0> : tensor<1x4x4x1xf32>
  %features = linalg.conv_2d_nhwc_hwcf {strides = dense<2> : tensor<2xi64>}
      ins(%image, %filter : tensor<1x8x8x2xf32>, tensor<2x2x2x1xf32>) outs(%zeros : tensor<1x4x4x1xf32>) -> tensor<1x4x4x1xf32>
  %window = tensor.empty() : tensor<2x2xf32>
  %lowest = arith.constant dense<-100.0> : tensor<1x3x3x1xf32>
  %pooled = linalg.pooling_nhwc_max ins(%features, %window : tensor<1x4x4x1xf32>, tensor<2x2xf32>) outs(%lowest : tensor<1x3x3x1xf32>) -> tensor<1x3x3x1xf32>
  %any = tensor.cast %pooled : tensor<1x3x3x1xf32> to tensor<*xf32>
  call @printMemrefF32(%any) : (tensor<*xf32>) -> ()
  return
}
