// RUN: pydsl opt %s --pydsl-fuse-rows --canonicalize | mlir-opt | filecheck %s

!v = memref<?xf32>
!m = memref<?x?xf32>
!by_columns = memref<?x?xf32, strided<[1, ?]>>
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#column = affine_map<(i, j) -> (j)>

// CHECK-LABEL: @normalize_rows
// CHECK-NOT:     memref.alloc
// CHECK:         scf.for
// CHECK:           %[[HEIGHT:.+]] = arith.minsi
// CHECK-NEXT:      %[[SUMS:.+]] = memref.alloc(%[[HEIGHT]])
// CHECK-NEXT:      linalg.fill
// CHECK:           %[[TILE:.+]] = memref.subview %arg0
// CHECK-NEXT:      linalg.reduce { arith.addf } ins(%[[TILE]] :
// CHECK:           linalg.generic {{.*}} ins(%[[TILE]], %[[SUMS]] :
// CHECK:         } {pydsl.rows}
func.func @normalize_rows(%a: !m, %out: !m, %rows: index, %zero: f32) attributes {pydsl.disjoint} {
  %sums = memref.alloc(%rows) : !v
  linalg.fill ins(%zero : f32) outs(%sums : !v)
  linalg.reduce { arith.addf } ins(%a : !m) outs(%sums : !v) dimensions = [1]
  linalg.generic {indexing_maps = [#all, #row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%a, %sums : !m, !v) outs(%out : !m) {
  ^bb0(%x: f32, %sum: f32, %old: f32):
    %y = arith.divf %x, %sum : f32
    linalg.yield %y : f32
  }
  return
}

// CHECK-LABEL: @normalize_columns
// CHECK-NOT:     scf.for
func.func @normalize_columns(%a: !m, %out: !m, %rows: index, %zero: f32) attributes {pydsl.disjoint} {
  %sums = memref.alloc(%rows) : !v
  linalg.fill ins(%zero : f32) outs(%sums : !v)
  linalg.reduce { arith.addf } ins(%a : !m) outs(%sums : !v) dimensions = [0]
  linalg.generic {indexing_maps = [#all, #column, #all], iterator_types = ["parallel", "parallel"]}
      ins(%a, %sums : !m, !v) outs(%out : !m) {
  ^bb0(%x: f32, %sum: f32, %old: f32):
    %y = arith.divf %x, %sum : f32
    linalg.yield %y : f32
  }
  return
}

// CHECK-LABEL: @each_row_needs_all_the_sums
// CHECK-NOT:     scf.for
func.func @each_row_needs_all_the_sums(%a: !m, %out: !m, %rows: index, %zero: f32) attributes {pydsl.disjoint} {
  %sums = memref.alloc(%rows) : !v
  linalg.fill ins(%zero : f32) outs(%sums : !v)
  linalg.reduce { arith.addf } ins(%a : !m) outs(%sums : !v) dimensions = [1]
  linalg.generic {indexing_maps = [#all, #column, #all], iterator_types = ["parallel", "parallel"]}
      ins(%a, %sums : !m, !v) outs(%out : !m) {
  ^bb0(%x: f32, %sum: f32, %old: f32):
    %y = arith.divf %x, %sum : f32
    linalg.yield %y : f32
  }
  return
}

// CHECK-LABEL: @rows_are_not_contiguous
// CHECK-NOT:     scf.for
func.func @rows_are_not_contiguous(%a: !by_columns, %out: !by_columns, %rows: index, %zero: f32) attributes {pydsl.disjoint} {
  %sums = memref.alloc(%rows) : !v
  linalg.fill ins(%zero : f32) outs(%sums : !v)
  linalg.reduce { arith.addf } ins(%a : !by_columns) outs(%sums : !v) dimensions = [1]
  linalg.generic {indexing_maps = [#all, #row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%a, %sums : !by_columns, !v) outs(%out : !by_columns) {
  ^bb0(%x: f32, %sum: f32, %old: f32):
    %y = arith.divf %x, %sum : f32
    linalg.yield %y : f32
  }
  return
}
