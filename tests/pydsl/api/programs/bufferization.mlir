// Tensors that come from buffers and go back to them, and buffers that are cloned and freed.
func.func private @show(%m: memref<4xf32>) {
  %c0 = index.constant 0
  %v = vector.load %m[%c0] : memref<4xf32>, vector<4xf32>
  vector.print %v : vector<4xf32>
  return
}

func.func @main() {
  %c0 = index.constant 0
  %c1 = index.constant 1
  %one = arith.constant 1.5 : f32
  %two = arith.constant 2.5 : f32
  %m = memref.alloc() : memref<4xf32>
  linalg.fill ins(%one : f32) outs(%m : memref<4xf32>)

  // Without `writable`, an update leaves the buffer alone.
  %t = bufferization.to_tensor %m restrict : memref<4xf32> to tensor<4xf32>
  %u = tensor.insert %two into %t[%c0] : tensor<4xf32>
  %seen = bufferization.to_buffer %u read_only : tensor<4xf32> to memref<4xf32>
  call @show(%m) : (memref<4xf32>) -> ()
  call @show(%seen) : (memref<4xf32>) -> ()

  // A write to a tensor's buffer is not seen through the tensor, nor through another buffer.
  %own = bufferization.alloc_tensor() copy(%u) : tensor<4xf32>
  %first = bufferization.to_buffer %own : tensor<4xf32> to memref<4xf32>
  %second = bufferization.to_buffer %own : tensor<4xf32> to memref<4xf32>
  memref.store %two, %first[%c1] : memref<4xf32>
  %kept = tensor.extract %own[%c1] : tensor<4xf32>
  vector.print %kept : f32
  call @show(%first) : (memref<4xf32>) -> ()
  call @show(%second) : (memref<4xf32>) -> ()

  %n = bufferization.clone %first : memref<4xf32> to memref<4xf32>
  %w = bufferization.to_tensor %n restrict writable : memref<4xf32> to tensor<4xf32>
  %sum = linalg.add ins(%w, %w : tensor<4xf32>, tensor<4xf32>) outs(%w : tensor<4xf32>) -> tensor<4xf32>
  %new = bufferization.alloc_tensor() : tensor<4xf32>
  %moved = bufferization.materialize_in_destination %sum in %new : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %out = memref.alloc() : memref<4xf32>
  bufferization.materialize_in_destination %moved in writable %out : (tensor<4xf32>, memref<4xf32>) -> ()
  bufferization.dealloc_tensor %moved : tensor<4xf32>
  call @show(%out) : (memref<4xf32>) -> ()
  call @show(%first) : (memref<4xf32>) -> ()

  %true = index.bool.constant true
  %owned:2 = bufferization.dealloc (%m, %out : memref<4xf32>, memref<4xf32>) if (%true, %true)
    retain (%out, %first : memref<4xf32>, memref<4xf32>)
  vector.print %owned#0 : i1
  vector.print %owned#1 : i1
  return
}
