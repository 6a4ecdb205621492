func.func @b(%m: memref<?xf32>, %t: tensor<?xf32>, %n: index, %c: i1, %u: tensor<*xf32>) {
  %0 = bufferization.to_tensor %m restrict writable {note} : memref<?xf32> to tensor<?xf32>
  %1 = bufferization.to_buffer %t read_only {note} : tensor<?xf32> to memref<?xf32>
  %2 = bufferization.alloc_tensor(%n) size_hint=%n {memory_space = 1} : tensor<?xf32>
  %3 = bufferization.alloc_tensor() copy(%t) : tensor<?xf32>
  %4 = bufferization.clone %m {note} : memref<?xf32> to memref<?xf32>
  %5 = bufferization.materialize_in_destination %t in %3 : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  bufferization.materialize_in_destination %t in restrict writable %m {note} : (tensor<?xf32>, memref<?xf32>) -> ()
  bufferization.dealloc_tensor %2 {note} : tensor<?xf32>
  %6 = bufferization.dealloc (%4 : memref<?xf32>) if (%c) retain (%m : memref<?xf32>) {note}
  bufferization.dealloc (%4 : memref<?xf32>) if (%c)
  bufferization.dealloc
  %7 = bufferization.to_buffer %u : tensor<*xf32> to memref<*xf32>
  return
}
