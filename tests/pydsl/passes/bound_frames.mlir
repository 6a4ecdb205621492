// RUN: pydsl opt %s --pydsl-bound-frames | mlir-opt | filecheck %s

// The smallest buffers stay, and a callee has what its caller leaves.
// CHECK-LABEL: @caller
// CHECK-NEXT:    memref.alloc() : memref<600xf64>
// CHECK-NEXT:    memref.alloca() : memref<500xf64>
// CHECK-LABEL: func @callee
// CHECK-NEXT:    memref.alloc() : memref<600xf64>
// CHECK-NEXT:    memref.alloca() : memref<4xf64>
func.func @caller() {
  %a = memref.alloca() : memref<600xf64>
  %b = memref.alloca() : memref<500xf64>
  call @callee() : () -> ()
  return
}
func.func @callee() {
  %a = memref.alloca() : memref<600xf64>
  %b = memref.alloca() : memref<4xf64>
  return
}

// CHECK-LABEL: @in_a_loop
// CHECK-NEXT:    memref.alloc() : memref<9000xi8>
// CHECK-NEXT:    scf.for
// CHECK-NEXT:      memref.alloc(%{{.+}}) : memref<?xi8>
func.func @in_a_loop(%low: index, %high: index, %step: index) {
  scf.for %i = %low to %high step %step {
    %fixed = memref.alloca() : memref<9000xi8>
    %varying = memref.alloca(%i) : memref<?xi8>
  }
  return
}

// A buffer whose address is taken is used again at the end, so that it lasts until then.
// CHECK-LABEL: @by_address
// CHECK:         %[[BUFFER:.+]] = memref.alloc()
// CHECK:         call @use
// CHECK-NEXT:    memref.extract_aligned_pointer_as_index %[[BUFFER]]
func.func @by_address() {
  %buffer = memref.alloca() : memref<9000xi8>
  %address = memref.extract_aligned_pointer_as_index %buffer : memref<9000xi8> -> index
  call @use(%address) : (index) -> ()
  return
}
func.func private @use(index)
