// RUN: pydsl opt %s --pydsl-fuse --canonicalize | mlir-opt | filecheck %s

!v = memref<?xf32>
!m = memref<?x?xf32>
!slice = memref<?xf32, strided<[1], offset: ?>>
!spread = memref<?xf32, strided<[?]>>

// CHECK-LABEL: @chain
// CHECK-NOT:     memref.alloc
// CHECK:         linalg.generic
// CHECK:           %[[PRODUCT:.+]] = arith.mulf
// CHECK-NEXT:      math.exp %[[PRODUCT]]
// CHECK-NOT:     linalg.generic
func.func @chain(%a: !v, %b: !v, %out: !v, %n: index) attributes {pydsl.disjoint} {
  %t = memref.alloc(%n) : !v
  linalg.map { arith.mulf } ins(%a, %b : !v, !v) outs(%t : !v)
  %u = memref.alloc(%n) : !v
  linalg.map { math.exp } ins(%t : !v) outs(%u : !v)
  linalg.copy ins(%u : !v) outs(%out : !v)
  return
}

// CHECK-LABEL: @into_a_reduction_through_a_transpose
// CHECK-NOT:     memref.alloc
// CHECK:         linalg.generic {{.*}}["parallel", "reduction"]} ins(%arg0 :
// CHECK:           math.exp
// CHECK-NEXT:      arith.addf
func.func @into_a_reduction_through_a_transpose(%a: !m, %out: !v, %n: index) attributes {pydsl.disjoint} {
  %t = memref.alloc(%n, %n) : !m
  linalg.map { math.exp } ins(%a : !m) outs(%t : !m)
  %turned = memref.transpose %t (i, j) -> (j, i) : !m to memref<?x?xf32, strided<[1, ?]>>
  linalg.reduce { arith.addf } ins(%turned : memref<?x?xf32, strided<[1, ?]>>) outs(%out : !v) dimensions = [1]
  return
}

// CHECK-LABEL: @through_a_stretch
// CHECK-NOT:     memref.alloc
// CHECK:         %[[VIEW:.+]] = memref.reinterpret_cast %arg0 {{.*}} {pydsl.stretch = [0]}
// CHECK:         linalg.generic {{.*}} ins(%[[VIEW]] :
func.func @through_a_stretch(%a: !v, %out: !v, %n: index, %m: index, %step: index) attributes {pydsl.disjoint} {
  %t = memref.alloc(%n) : !v
  linalg.map { arith.negf } ins(%a : !v) outs(%t : !v)
  %wide = memref.reinterpret_cast %t to offset: [0], sizes: [%m], strides: [%step] {pydsl.stretch = [0]} : !v to !spread
  linalg.copy ins(%wide : !spread) outs(%out : !v)
  return
}

// CHECK-LABEL: @cheap_work_is_repeated_for_each_slice
// CHECK-NOT:     memref.alloc
// CHECK:         linalg.generic
// CHECK:           arith.negf
// CHECK-NEXT:      arith.negf
// CHECK-NEXT:      arith.subf
func.func @cheap_work_is_repeated_for_each_slice(%a: !v, %out: !v, %n: index, %m: index, %i: index, %j: index) attributes {pydsl.disjoint} {
  %t = memref.alloc(%n) : !v
  linalg.map { arith.negf } ins(%a : !v) outs(%t : !v)
  %x = memref.subview %t[%i] [%m] [1] : !v to !slice
  %y = memref.subview %t[%j] [%m] [1] : !v to !slice
  linalg.map { arith.subf } ins(%x, %y : !slice, !slice) outs(%out : !v)
  return
}

// CHECK-LABEL: @costly_work_is_not_repeated
// CHECK:         memref.alloc
// CHECK:         math.exp
// CHECK-NOT:     math.exp
func.func @costly_work_is_not_repeated(%a: !v, %out: !v, %n: index, %m: index, %i: index, %j: index) attributes {pydsl.disjoint} {
  %t = memref.alloc(%n) : !v
  linalg.map { math.exp } ins(%a : !v) outs(%t : !v)
  %x = memref.subview %t[%i] [%m] [1] : !v to !slice
  %y = memref.subview %t[%j] [%m] [1] : !v to !slice
  linalg.map { arith.subf } ins(%x, %y : !slice, !slice) outs(%out : !v)
  return
}

// CHECK-LABEL: @broadcast_work_is_not_repeated
// CHECK:         linalg.map { math.exp }
// CHECK-NEXT:    linalg.broadcast
func.func @broadcast_work_is_not_repeated(%a: !v, %out: !m, %n: index) attributes {pydsl.disjoint} {
  %t = memref.alloc(%n) : !v
  linalg.map { math.exp } ins(%a : !v) outs(%t : !v)
  linalg.broadcast ins(%t : !v) outs(%out : !m) dimensions = [0]
  return
}

// CHECK-LABEL: @a_fill_is_free
// CHECK-NEXT:    linalg.fill ins(%arg0 : f32) outs(%arg1 :
// CHECK-NEXT:    return
func.func @a_fill_is_free(%x: f32, %out: !m, %n: index) {
  %t = memref.alloc(%n) : !v
  linalg.fill ins(%x : f32) outs(%t : !v)
  linalg.broadcast ins(%t : !v) outs(%out : !m) dimensions = [0]
  return
}

// CHECK-LABEL: @source_written_in_between
// CHECK:         linalg.map { math.exp }
// CHECK-NEXT:    memref.store
// CHECK-NEXT:    linalg.copy
func.func @source_written_in_between(%a: !v, %out: !v, %n: index, %x: f32) attributes {pydsl.disjoint} {
  %t = memref.alloc(%n) : !v
  linalg.map { math.exp } ins(%a : !v) outs(%t : !v)
  memref.store %x, %a[%n] : !v
  linalg.copy ins(%t : !v) outs(%out : !v)
  return
}

// CHECK-LABEL: @nothing_is_written_until_a_producer_cannot_raise
// CHECK:         cf.assert
// CHECK:         linalg.copy
func.func @nothing_is_written_until_a_producer_cannot_raise(%a: !v, %out: !v, %n: index) attributes {pydsl.disjoint} {
  %t = memref.alloc(%n) : !v
  linalg.map ins(%a : !v) outs(%t : !v) (%x: f32, %old: f32) {
    %ok = arith.cmpf ord, %x, %x : f32
    cf.assert %ok, "ValueError: not a number"
    linalg.yield %x : f32
  }
  linalg.copy ins(%t : !v) outs(%out : !v)
  return
}

// CHECK-LABEL: @products_keep_their_names
// CHECK:         linalg.map { math.exp }
// CHECK-NEXT:    linalg.matmul
func.func @products_keep_their_names(%a: !m, %out: !m, %n: index) attributes {pydsl.disjoint} {
  %t = memref.alloc(%n, %n) : !m
  linalg.map { math.exp } ins(%a : !m) outs(%t : !m)
  linalg.matmul ins(%t, %a : !m, !m) outs(%out : !m)
  return
}

// CHECK-LABEL: @extents_that_conflict_behind_a_check
// CHECK:         linalg.generic {{.*}} ins(%arg0 : memref<3xf32>) outs(%{{.+}} : memref<?xf32>)
func.func @extents_that_conflict_behind_a_check(%a: memref<3xf32>, %out: memref<4xf32>, %n: index) attributes {pydsl.disjoint} {
  %t = memref.alloc(%n) : !v
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%a : memref<3xf32>) outs(%t : !v) {
  ^bb0(%x: f32, %old: f32):
    %y = arith.negf %x : f32
    linalg.yield %y : f32
  }
  linalg.copy ins(%t : !v) outs(%out : memref<4xf32>)
  return
}
