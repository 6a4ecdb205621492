// RUN: pydsl opt %s --pydsl-fuse --canonicalize | mlir-opt | filecheck %s

!v = memref<?xf32>
!m = memref<?x?xf32>
!row = memref<?xf32, strided<[1], offset: ?>>
!loose = memref<?xf32, strided<[?], offset: ?>>

// CHECK-LABEL: @same_view
// CHECK-NEXT:    linalg.generic {{.*}} ins(%arg0 : memref<?xf32>) outs(%arg0 :
func.func @same_view(%a: !v, %n: index) {
  %t = memref.alloc(%n) : !v
  linalg.map { math.exp } ins(%a : !v) outs(%t : !v)
  linalg.copy ins(%t : !v) outs(%a : !v)
  return
}

// CHECK-LABEL: @same_view_that_may_overlap_itself
// CHECK:         memref.alloc
// CHECK:         linalg.copy
func.func @same_view_that_may_overlap_itself(%a: !loose, %n: index) {
  %t = memref.alloc(%n) : !v
  linalg.map { math.exp } ins(%a : !loose) outs(%t : !v)
  linalg.copy ins(%t : !v) outs(%a : !loose)
  return
}

// CHECK-LABEL: @shifted
// CHECK-NOT:     scf.if
// CHECK:         linalg.map
// CHECK-NEXT:    linalg.copy
func.func @shifted(%a: !v, %n: index) {
  %from = memref.subview %a[0] [%n] [1] : !v to memref<?xf32, strided<[1]>>
  %to = memref.subview %a[1] [%n] [1] : !v to memref<?xf32, strided<[1], offset: 1>>
  %t = memref.alloc(%n) : !v
  linalg.map { math.exp } ins(%from : memref<?xf32, strided<[1]>>) outs(%t : !v)
  linalg.copy ins(%t : !v) outs(%to : memref<?xf32, strided<[1], offset: 1>>)
  return
}

// CHECK-LABEL: @rows_proved_apart
// CHECK-NOT:     memref.alloc
// CHECK-NOT:     linalg.copy
func.func @rows_proved_apart(%a: !m, %n: index, %k: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %k step %c1 {
    %from = memref.subview %a[%k, 0] [1, %n] [1, 1] : !m to !row
    %to = memref.subview %a[%i, 0] [1, %n] [1, 1] : !m to !row
    %t = memref.alloc(%n) : !v
    linalg.map { arith.subf } ins(%to, %from : !row, !row) outs(%t : !v)
    linalg.copy ins(%t : !v) outs(%to : !row)
  }
  return
}

// CHECK-LABEL: @rows_tested
// CHECK-NOT:     extract_aligned_pointer
// CHECK:         %[[CHOSEN:.+]] = scf.if %[[APART:[0-9]+]]
// CHECK:           memref.alloc
// CHECK:         linalg.generic {{.*}} outs(%[[CHOSEN]] :
// CHECK:         scf.if %[[APART]] {
// CHECK-NEXT:    } else {
// CHECK-NEXT:      linalg.copy {pydsl.cold} ins(%[[CHOSEN]] :
func.func @rows_tested(%a: !m, %n: index, %i: index, %k: index) {
  %from = memref.subview %a[%k, 1] [1, %n] [1, 1] : !m to !row
  %to = memref.subview %a[%i, 0] [1, %n] [1, 1] : !m to !row
  %t = memref.alloc(%n) : !v
  linalg.map { math.exp } ins(%from : !row) outs(%t : !v)
  linalg.copy ins(%t : !v) outs(%to : !row)
  return
}

// CHECK-LABEL: @addresses_tested
// CHECK-COUNT-2: memref.extract_aligned_pointer_as_index
// CHECK:         scf.if
func.func @addresses_tested(%a: !v, %b: !v, %n: index) {
  %t = memref.alloc(%n) : !v
  linalg.map { math.exp } ins(%a : !v) outs(%t : !v)
  linalg.copy ins(%t : !v) outs(%b : !v)
  return
}

// CHECK-LABEL: @a_small_source_is_set_aside
// CHECK:         %[[ROW:.+]] = memref.alloc(%{{[a-z0-9]+}}) : memref<?xf32>
// CHECK-NEXT:    linalg.copy {{.*}} outs(%[[ROW]] :
// CHECK-NEXT:    linalg.generic {{.*}} ins(%arg0, %[[ROW]] : {{.*}} outs(%arg0 :
// CHECK-NOT:     linalg.copy
func.func @a_small_source_is_set_aside(%a: !m, %n: index, %k: index) {
  %row = memref.subview %a[%k, 0] [1, %n] [1, 1] : !m to !row
  %t = memref.alloc(%n, %n) : !m
  linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>],
                  iterator_types = ["parallel", "parallel"]} ins(%a, %row : !m, !row) outs(%t : !m) {
  ^bb0(%x: f32, %y: f32, %old: f32):
    %z = arith.subf %x, %y : f32
    linalg.yield %z : f32
  }
  linalg.copy ins(%t : !m) outs(%a : !m)
  return
}

// CHECK-LABEL: @product_written_in_place_after_the_check
// CHECK-NEXT:    cf.assert
// CHECK-NEXT:    linalg.fill {{.*}} outs(%arg1 :
// CHECK-NEXT:    linalg.matmul {{.*}} outs(%arg1 :
// CHECK-NEXT:    return
func.func @product_written_in_place_after_the_check(%a: !m, %out: !m, %n: index, %zero: f32, %ok: i1) attributes {pydsl.disjoint} {
  %t = memref.alloc(%n, %n) : !m
  linalg.fill ins(%zero : f32) outs(%t : !m)
  linalg.matmul ins(%a, %a : !m, !m) outs(%t : !m)
  cf.assert %ok, "ValueError: the shapes differ"
  linalg.copy ins(%t : !m) outs(%out : !m)
  return
}

// CHECK-LABEL: @product_into_its_own_operand
// CHECK:         linalg.matmul
// CHECK-NEXT:    linalg.copy
func.func @product_into_its_own_operand(%a: !m, %n: index, %zero: f32) attributes {pydsl.disjoint} {
  %t = memref.alloc(%n, %n) : !m
  linalg.fill ins(%zero : f32) outs(%t : !m)
  linalg.matmul ins(%a, %a : !m, !m) outs(%t : !m)
  linalg.copy ins(%t : !m) outs(%a : !m)
  return
}
