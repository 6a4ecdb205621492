// A batched product, a reduction and a broadcast.
func.func private @printMemrefF32(tensor<*xf32>) attributes {llvm.emit_c_interface}

func.func @main() {
  %a = arith.constant dense<[[[1.0, 2.0], [3.0, 4.0]], [[0.0, -1.0], [2.0, 0.5]]]> : tensor<2x2x2xf32>
  %zeros = arith.constant dense<0.0> : tensor<2x2x2xf32>
  %squares = linalg.batch_matmul ins(%a, %a : tensor<2x2x2xf32>, tensor<2x2x2xf32>) outs(%zeros : tensor<2x2x2xf32>) -> tensor<2x2x2xf32>
  %start = arith.constant dense<1.0> : tensor<2xf32>
  %totals = linalg.reduce { arith.addf } ins(%squares : tensor<2x2x2xf32>) outs(%start : tensor<2xf32>) dimensions = [0, 2]
  %spread = linalg.broadcast ins(%totals : tensor<2xf32>) outs(%zeros : tensor<2x2x2xf32>) dimensions = [0, 1]
  %result = linalg.sub ins(%spread, %squares : tensor<2x2x2xf32>, tensor<2x2x2xf32>) outs(%zeros : tensor<2x2x2xf32>) -> tensor<2x2x2xf32>
  %any = tensor.cast %result : tensor<2x2x2xf32> to tensor<*xf32>
  call @printMemrefF32(%any) : (tensor<*xf32>) -> ()
  return
}
