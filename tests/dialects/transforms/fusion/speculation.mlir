// RUN: pydsl opt %s --pass-pipeline="pydsl-tile-for-cache{isa=avx2}" | mlir-opt | filecheck %s

!v = memref<?xf64>

// CHECK-LABEL: @known_beforehand
// CHECK:         scf.if
// CHECK-NEXT:      linalg.map { arith.addf } {{.*}}pydsl.cold
// CHECK:         cf.assert
// CHECK-NEXT:    linalg.generic
// CHECK:           arith.addf
// CHECK-NEXT:      arith.mulf
func.func @known_beforehand(%a: !v, %b: !v, %c: !v, %m: index, %n: index) attributes {pydsl.disjoint} {
  linalg.map { arith.addf } ins(%a, %a : !v, !v) outs(%b : !v)
  %fits = arith.cmpi eq, %m, %n : index
  cf.assert %fits, "ValueError: shapes differ"
  linalg.map { arith.mulf } ins(%a, %b : !v, !v) outs(%c : !v)
  return
}

// CHECK-LABEL: @depends_on_the_write
// CHECK-NEXT:    linalg.map { arith.addf }
// CHECK:         cf.assert
// CHECK-NEXT:    linalg.map { arith.mulf }
func.func @depends_on_the_write(%a: !v, %b: !v, %c: !v, %n: index, %limit: f64) attributes {pydsl.disjoint} {
  linalg.map { arith.addf } ins(%a, %a : !v, !v) outs(%b : !v)
  %last = memref.load %b[%n] : !v
  %fits = arith.cmpf olt, %last, %limit : f64
  cf.assert %fits, "ValueError: too large"
  linalg.map { arith.mulf } ins(%a, %b : !v, !v) outs(%c : !v)
  return
}
