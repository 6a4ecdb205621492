// RUN: pydsl opt %s --pydsl-place-buffers --canonicalize | mlir-opt | filecheck %s

!v = memref<?xf32>

func.func private @use(!v)
func.func private @use_three(memref<3xf32>)

// CHECK-LABEL: @small
// CHECK-NEXT:    memref.alloca() : memref<3xf32>
// CHECK:         memref.alloc() : memref<3xf32>
func.func @small() -> memref<3xf32> {
  %local = memref.alloc() : memref<3xf32>
  call @use_three(%local) : (memref<3xf32>) -> ()
  %returned = memref.alloc() : memref<3xf32>
  return %returned : memref<3xf32>
}

// CHECK-LABEL: @hoisted_and_shared
// CHECK:         %[[T:.+]] = memref.alloc
// CHECK-NEXT:    scf.for
// CHECK-NEXT:      call @use(%[[T]])
// CHECK-NEXT:      call @use(%[[T]])
func.func @hoisted_and_shared(%a: !v, %count: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %a, %c0 : !v
  scf.for %i = %c0 to %count step %c1 {
    %t = memref.alloc(%n) : !v
    func.call @use(%t) : (!v) -> ()
    %u = memref.alloc(%n) : !v
    func.call @use(%u) : (!v) -> ()
  }
  return
}

// CHECK-LABEL: @alive_together
// CHECK-COUNT-2: memref.alloc(
// CHECK-NEXT:    scf.for
func.func @alive_together(%a: !v, %count: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %a, %c0 : !v
  scf.for %i = %c0 to %count step %c1 {
    %t = memref.alloc(%n) : !v
    %u = memref.alloc(%n) : !v
    func.call @use(%u) : (!v) -> ()
    func.call @use(%t) : (!v) -> ()
  }
  return
}

// A size that may be negative or absurd must not raise unless the loop gets there.
// CHECK-LABEL: @any_size
// CHECK:         scf.for
// CHECK-NEXT:      %[[FITS:.+]] = arith.cmpi ule, %arg0
// CHECK-NEXT:      memref.alloca()
// CHECK-NEXT:      scf.if %[[FITS]]
// CHECK:           } else {
// CHECK-NEXT:        memref.alloc(%arg0)
func.func @any_size(%n: index, %count: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %count step %c1 {
    %t = memref.alloc(%n) : !v
    func.call @use(%t) : (!v) -> ()
  }
  return
}

// CHECK-LABEL: @carried
// CHECK:         scf.for
// CHECK-NEXT:      memref.alloc(
func.func @carried(%a: !v, %count: index) -> !v {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %a, %c0 : !v
  %last = scf.for %i = %c0 to %count step %c1 iter_args(%old = %a) -> !v {
    %new = memref.alloc(%n) : !v
    func.call @use(%old) : (!v) -> ()
    scf.yield %new : !v
  }
  return %last : !v
}

// CHECK-LABEL: @each_thread_has_its_own
// CHECK:         scf.for
// CHECK-NEXT:      memref.alloc(
func.func @each_thread_has_its_own(%a: !v, %count: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %a, %c0 : !v
  scf.for %i = %c0 to %count step %c1 {
    %t = memref.alloc(%n) : !v
    func.call @use(%t) : (!v) -> ()
  } {pydsl.parallel}
  return
}

// CHECK-LABEL: @recursive
// CHECK-NEXT:    memref.alloc() : memref<512xf32>
func.func @recursive(%x: f32) {
  %t = memref.alloc() : memref<512xf32>
  linalg.fill ins(%x : f32) outs(%t : memref<512xf32>)
  call @recursive(%x) : (f32) -> ()
  return
}
