// RUN: pydsl opt %s --pass-pipeline="pydsl-tile-for-cache{isa=avx2}" | mlir-opt | filecheck %s
// RUN: pydsl opt %s --pass-pipeline="pydsl-tile-for-cache{isa=avx2 threads=true}" | mlir-opt | filecheck %s --check-prefix=THREADS

!v = memref<?xf64>
!left = memref<?xf64, strided<[1]>>
!middle = memref<?xf64, strided<[1], offset: 1>>
!right = memref<?xf64, strided<[1], offset: 2>>

// The second statement trails the first by one element, and each step the last by two.
// CHECK-LABEL: func.func @jacobi(
// CHECK:         scf.while
// CHECK:           func.call @jacobi.tiles0
// CHECK-LABEL: func.func private @jacobi.tiles0
// CHECK:         scf.for %[[FRONT:.+]] = %c0
// CHECK:           scf.for
// CHECK:             %[[LAG:.+]] = arith.muli %{{.+}}, %c2
// CHECK-NEXT:        arith.subi %[[FRONT]], %[[LAG]]
// CHECK:             linalg.map { arith.addf }
// CHECK-NEXT:        %[[MORE:.+]] = arith.addi %[[LAG]], %c1
// CHECK-NEXT:        arith.subi %[[FRONT]], %[[MORE]]
// CHECK:             linalg.map { arith.mulf }
// THREADS-LABEL: func.func @jacobi(
// THREADS:         func.call @jacobi.tiles0{{.*}} {pydsl.fork}
func.func @jacobi(%a: !v, %b: !v, %n: index, %steps: index) attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a0 = memref.subview %a[0] [%n] [1] : !v to !left
  %a1 = memref.subview %a[1] [%n] [1] : !v to !middle
  %a2 = memref.subview %a[2] [%n] [1] : !v to !right
  %b0 = memref.subview %b[0] [%n] [1] : !v to !left
  %b1 = memref.subview %b[1] [%n] [1] : !v to !middle
  %b2 = memref.subview %b[2] [%n] [1] : !v to !right
  scf.for %t = %c0 to %steps step %c1 {
    linalg.map { arith.addf } ins(%a0, %a2 : !left, !right) outs(%b1 : !middle)
    linalg.map { arith.mulf } ins(%b0, %b2 : !left, !right) outs(%a1 : !middle)
  }
  return
}

// CHECK-LABEL: func.func @periodic(
// CHECK-NOT:     call
// CHECK:         return
func.func @periodic(%a: !v, %b: !v, %n: index, %steps: index) attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %t = %c0 to %steps step %c1 {
    linalg.map { arith.addf } ins(%a, %a : !v, !v) outs(%b : !v)
    %last = memref.load %b[%n] : !v
    memref.store %last, %b[%c0] : !v
    linalg.copy ins(%b : !v) outs(%a : !v)
  }
  return
}

// CHECK-LABEL: func.func @may_overlap(
// CHECK-NOT:     call
// CHECK:         return
func.func @may_overlap(%a: !v, %b: !v, %steps: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %t = %c0 to %steps step %c1 {
    linalg.map { arith.addf } ins(%a, %a : !v, !v) outs(%b : !v)
    linalg.copy ins(%b : !v) outs(%a : !v)
  }
  return
}
