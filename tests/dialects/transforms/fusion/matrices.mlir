// RUN: pydsl opt %s --pass-pipeline="pydsl-tile-for-cache{isa=avx2}" | mlir-opt | filecheck %s

!v = memref<?xf64>
!m = memref<?x?xf64>

// CHECK-LABEL: func.func @both_ways(
// CHECK:         %[[PARTS:.+]] = memref.alloc
// CHECK:         scf.for
// CHECK-NEXT:      func.call @both_ways.tiles0
// CHECK:         linalg.reduce {{.*}}ins(%[[PARTS]] : memref<?x?xf64>) outs(%arg3
// CHECK-LABEL: func.func private @both_ways.tiles0
// CHECK:         scf.for
// CHECK:           linalg.matvec ins(%[[ROWS:[^,]+]], {{.*}} outs(%[[T:[^ ]+]] :
// CHECK-NEXT:      linalg.vecmat ins(%[[T]], %[[ROWS]] :
func.func @both_ways(%a: !m, %x: !v, %t: !v, %y: !v) attributes {pydsl.disjoint} {
  linalg.matvec ins(%a, %x : !m, !v) outs(%t : !v)
  linalg.vecmat ins(%t, %a : !v, !m) outs(%y : !v)
  return
}

// The first product passes the check, and leaves a copy for when that fails.
// CHECK-LABEL: func.func @past_a_check(
// CHECK:         scf.if
// CHECK-NEXT:      linalg.matvec {pydsl.cold}
// CHECK:         cf.assert
// CHECK:         func.call @past_a_check.tiles0
func.func @past_a_check(%a: !m, %x: !v, %t: !v, %y: !v, %fits: i1) attributes {pydsl.disjoint} {
  linalg.matvec ins(%a, %x : !m, !v) outs(%t : !v)
  cf.assert %fits, "ValueError: shapes differ"
  linalg.vecmat ins(%t, %a : !v, !m) outs(%y : !v)
  return
}

// CHECK-LABEL: func.func @needs_all_rows_first(
// CHECK-NEXT:    linalg.vecmat
// CHECK-NEXT:    linalg.matvec
// CHECK-NEXT:    return
func.func @needs_all_rows_first(%a: !m, %x: !v, %t: !v, %y: !v) attributes {pydsl.disjoint} {
  linalg.vecmat ins(%x, %a : !v, !m) outs(%t : !v)
  linalg.matvec ins(%a, %t : !m, !v) outs(%y : !v)
  return
}
