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

// CHECK-LABEL: @carried_from_an_argument
// CHECK:         %[[OWN:.+]] = scf.if
// CHECK:           linalg.copy ins(%arg0 :
// CHECK:           scf.yield %arg0
// CHECK:         scf.for
// CHECK-NEXT:      linalg.map { math.exp } ins(%[[OWN]] : memref<?xf32>) outs(%[[OWN]] :
// CHECK:         return %[[OWN]]
func.func @carried_from_an_argument(%a: !v, %n: index, %from: index, %to: index, %step: index) -> !v {
  %last = scf.for %i = %from to %to step %step iter_args(%old = %a) -> !v {
    %new = memref.alloc(%n) : !v
    linalg.map { math.exp } ins(%old : !v) outs(%new : !v)
    scf.yield %new : !v
  }
  return %last : !v
}

// CHECK-LABEL: @the_previous_one_is_kept
// CHECK:         scf.for
// CHECK-NEXT:      memref.alloc
func.func @the_previous_one_is_kept(%a: !v, %n: index, %from: index, %to: index, %step: index) -> (!v, !v) {
  %last:2 = scf.for %i = %from to %to step %step iter_args(%old = %a, %older = %a) -> (!v, !v) {
    %new = memref.alloc(%n) : !v
    linalg.map { math.exp } ins(%old : !v) outs(%new : !v)
    scf.yield %new, %old : !v, !v
  }
  return %last#0, %last#1 : !v, !v
}
