// Tiles of a tensor, computed at once.
func.func private @printMemrefF32(tensor<*xf32>) attributes {llvm.emit_c_interface}

func.func @main() {
  %a = arith.constant dense<[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]> : tensor<6xf32>
  %blank = tensor.empty() : tensor<6xf32>
  %squares = scf.forall (%at) = (0) to (6) step (2) shared_outs(%out = %blank) -> tensor<6xf32> {
    %tile = tensor.extract_slice %a[%at] [2] [1] : tensor<6xf32> to tensor<2xf32>
    %into = tensor.extract_slice %out[%at] [2] [1] : tensor<6xf32> to tensor<2xf32>
    %done = linalg.mul ins(%tile, %tile : tensor<2xf32>, tensor<2xf32>) outs(%into : tensor<2xf32>) -> tensor<2xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %done into %out[%at] [2] [1] : tensor<2xf32> into tensor<6xf32>
    }
  }
  %any = tensor.cast %squares : tensor<6xf32> to tensor<*xf32>
  call @printMemrefF32(%any) : (tensor<*xf32>) -> ()
  return
}
