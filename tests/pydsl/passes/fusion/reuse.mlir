// RUN: pydsl opt %s --pydsl-reuse-temporaries --canonicalize | mlir-opt | filecheck %s

!v = memref<?xf32>

func.func private @make(!v)

// CHECK-LABEL: @dying
// CHECK-NEXT:    %[[T:.+]] = memref.alloc
// CHECK-NEXT:    call
// CHECK-NEXT:    linalg.map { math.exp } ins(%[[T]] : memref<?xf32>) outs(%[[T]] :
// CHECK-NEXT:    return %[[T]]
func.func @dying(%n: index) -> !v {
  %t = memref.alloc(%n) : !v
  call @make(%t) : (!v) -> ()
  %u = memref.alloc(%n) : !v
  linalg.map { math.exp } ins(%t : !v) outs(%u : !v)
  return %u : !v
}

// CHECK-LABEL: @still_needed
// CHECK-COUNT-2: memref.alloc
func.func @still_needed(%n: index) -> (!v, !v) {
  %t = memref.alloc(%n) : !v
  call @make(%t) : (!v) -> ()
  %u = memref.alloc(%n) : !v
  linalg.map { math.exp } ins(%t : !v) outs(%u : !v)
  return %t, %u : !v, !v
}

// CHECK-LABEL: @also_read_backwards
// CHECK-COUNT-2: memref.alloc
func.func @also_read_backwards(%n: index, %last: index) -> !v {
  %t = memref.alloc(%n) : !v
  call @make(%t) : (!v) -> ()
  %back = memref.subview %t[%last] [%n] [-1] : !v to memref<?xf32, strided<[-1], offset: ?>>
  %u = memref.alloc(%n) : !v
  linalg.map { arith.addf } ins(%t, %back : !v, memref<?xf32, strided<[-1], offset: ?>>) outs(%u : !v)
  return %u : !v
}
