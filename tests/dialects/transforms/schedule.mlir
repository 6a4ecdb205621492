// RUN: pydsl opt %s --pass-pipeline=pydsl-schedule{steps=tile:loop#2:4;interchange:loop#2.tile:loop;parallelize:loop#2.tile},canonicalize | mlir-opt | filecheck %s

// CHECK-LABEL: func.func @clear
// CHECK:         scf.for %[[TILE:.+]] = %c0 to %c10 step %c4
// CHECK-NEXT:      scf.for %[[I:.+]] = %c0 to %c10 step %c1
// CHECK:             scf.for %[[J:.+]] = %[[TILE]] to
// CHECK-NEXT:          memref.store %{{.+}}[%[[I]], %[[J]]]
// CHECK:         } {pydsl.parallel = "independent", pydsl.scheduled}
func.func @clear(%a: memref<10x10xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c10 = arith.constant 10 : index
  scf.for %i = %c0 to %c10 step %c1 {
    scf.for %j = %c0 to %c10 step %c1 {
      memref.store %x, %a[%i, %j] : memref<10x10xf32>
    }
  }
  return
}
