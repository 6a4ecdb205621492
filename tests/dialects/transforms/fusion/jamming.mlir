// RUN: pydsl opt %s --pass-pipeline="pydsl-tile-for-cache{isa=avx2}" | mlir-opt | filecheck %s

!v = memref<?xf32>
!window = memref<?xf32, strided<[1], offset: ?>>
#id = affine_map<(i) -> (i)>
#update = {indexing_maps = [#id, #id], iterator_types = ["parallel"]}

// The loop only stores each weight and offset, and flushes before its check raises.
// CHECK-LABEL: func.func @filter(
// CHECK:         scf.for %[[K:.+]] =
// CHECK:           scf.if
// CHECK-NEXT:        func.call @filter.tiles0
// CHECK:           cf.assert
// CHECK:           %[[WEIGHT:.+]] = memref.load %arg1[%[[K]]]
// CHECK-DAG:       memref.store %[[WEIGHT]], %{{.+}} : memref<128xf32>
// CHECK-DAG:       memref.store %[[K]], %{{.+}} : memref<128xindex>
// CHECK:           linalg.generic {{.*}}pydsl.cold
// CHECK:         func.call @filter.tiles0
// CHECK-LABEL: func.func private @filter.tiles0
// CHECK:         scf.for
// CHECK:           scf.for {{.*}} step %c4
// CHECK:             linalg.generic
// CHECK-COUNT-4:       arith.addf
// CHECK-NEXT:          linalg.yield
// CHECK:           scf.for {{.*}} step %c1
// CHECK:             linalg.generic
// CHECK:         } {pydsl.rows}
func.func @filter(%x: !v, %w: !v, %out: !v, %n: index, %taps: index, %most: index) attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %k = %c0 to %taps step %c1 {
    %fits = arith.cmpi slt, %k, %most : index
    cf.assert %fits, "IndexError: too many taps"
    %weight = memref.load %w[%k] : !v
    %window = memref.subview %x[%k] [%n] [1] : !v to !window
    linalg.generic #update ins(%window : !window) outs(%out : !v) {
    ^bb0(%a: f32, %old: f32):
      %term = arith.mulf %a, %weight : f32
      %new = arith.addf %old, %term : f32
      linalg.yield %new : f32
    }
  }
  return
}

// CHECK-LABEL: func.func @loop_reads_the_output(
// CHECK-NOT:     call
// CHECK:         return
func.func @loop_reads_the_output(%x: !v, %out: !v, %taps: index) attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %k = %c0 to %taps step %c1 {
    %weight = memref.load %out[%k] : !v
    linalg.generic #update ins(%x : !v) outs(%out : !v) {
    ^bb0(%a: f32, %old: f32):
      %term = arith.mulf %a, %weight : f32
      %new = arith.addf %old, %term : f32
      linalg.yield %new : f32
    }
  }
  return
}

// CHECK-LABEL: func.func @may_overlap(
// CHECK-NOT:     call
// CHECK:         return
func.func @may_overlap(%x: !v, %out: !v, %n: index, %taps: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %k = %c0 to %taps step %c1 {
    %window = memref.subview %x[%k] [%n] [1] : !v to !window
    linalg.generic #update ins(%window : !window) outs(%out : !v) {
    ^bb0(%a: f32, %old: f32):
      %new = arith.addf %old, %a : f32
      linalg.yield %new : f32
    }
  }
  return
}
