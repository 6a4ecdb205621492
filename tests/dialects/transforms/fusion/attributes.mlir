// RUN: pydsl opt %s --pydsl-fuse --canonicalize | filecheck %s

!v = memref<?xf32>

// CHECK-LABEL: @unknown_attributes
// CHECK-NOT:     memref.alloc
// CHECK:         arith.negf
// CHECK-NEXT:    math.exp
// CHECK-NOT:     linalg.copy
func.func @unknown_attributes(%a: !v, %out: !v, %n: index) attributes {pydsl.disjoint} {
  %t = memref.alloc(%n) : !v
  %u = memref.alloc(%n) : !v
  linalg.map { arith.negf } ins(%a : !v) outs(%t : !v) {mine.note}
  linalg.map { math.exp } ins(%t : !v) outs(%u : !v) {mine.note}
  linalg.copy {mine.note} ins(%u : !v) outs(%out : !v)
  return
}
