// RUN: pydsl opt %s --pass-pipeline='pydsl-vectorize{isa=avx2 threads},pydsl-mark-optimized' | mlir-opt | filecheck %s

// CHECK: module attributes {pydsl.optimized}

// CHECK-LABEL: @large
// CHECK:         scf.parallel
// CHECK:           vector.store
func.func @large(%x: f32, %a: memref<?x?xf32>) {
  linalg.fill ins(%x : f32) outs(%a : memref<?x?xf32>)
  return
}

// CHECK-LABEL: @small
// CHECK-NOT:     scf.parallel
// CHECK:         return
func.func @small(%x: f32, %a: memref<100x100xf32>) {
  linalg.fill ins(%x : f32) outs(%a : memref<100x100xf32>)
  return
}

// CHECK-LABEL: @may_overlap_itself
// CHECK-NOT:     scf.parallel
// CHECK:         return
func.func @may_overlap_itself(%x: f32, %a: memref<?x?xf32, strided<[?, 1]>>) {
  linalg.fill ins(%x : f32) outs(%a : memref<?x?xf32, strided<[?, 1]>>)
  return
}

// CHECK-LABEL: @pieces
// CHECK:         %[[PIECES:.+]] = memref.alloca
// CHECK:         scf.parallel (%[[CHUNK:.+]]) =
// CHECK:           memref.store %{{.*}}, %[[PIECES]][%[[CHUNK]]]
// CHECK:         scf.for
// CHECK:           memref.load %[[PIECES]]
func.func @pieces(%a: memref<?xf32>, %sum: memref<f32>) {
  linalg.reduce { arith.addf } ins(%a : memref<?xf32>) outs(%sum : memref<f32>) dimensions = [0]
  return
}

// CHECK-LABEL: @rows
// CHECK:         scf.parallel
// CHECK-NOT:       scf.parallel
// CHECK:           } {pydsl.rows}
func.func @rows(%x: f32, %a: memref<?x?xf32>, %m: index, %n: index) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  scf.for %i = %zero to %m step %one {
    %row = memref.subview %a[%i, 0] [1, %n] [1, 1]
        : memref<?x?xf32> to memref<?xf32, strided<[1], offset: ?>>
    linalg.fill ins(%x : f32) outs(%row : memref<?xf32, strided<[1], offset: ?>>)
  } {pydsl.rows}
  return
}
