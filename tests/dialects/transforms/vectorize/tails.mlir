// RUN: pydsl opt %s --pass-pipeline="pydsl-vectorize{isa=avx2}" | mlir-opt | filecheck %s

!rows = memref<?x?xi8, strided<[?, 1]>>

// CHECK-LABEL: @last_vector_overlaps
// CHECK:         %[[BACK:.+]] = arith.subi %{{.*}}, %c32
// CHECK:         %[[START:.+]] = arith.select %{{.*}}, %[[BACK]]
// CHECK:         vector.store {{.*}} vector<32xi8>
// CHECK:         scf.for %{{.*}} = %[[START]] to
// CHECK:           vector.store {{.*}} vector<32xi8>
// CHECK:         memref.store
func.func @last_vector_overlaps(%a: !rows, %b: !rows) attributes {pydsl.disjoint} {
  linalg.map { arith.addi } ins(%a, %a : !rows, !rows) outs(%b : !rows)
  return
}

// CHECK-LABEL: @in_place
// CHECK:         vector.store
// CHECK-NOT:     vector.store
// CHECK:         memref.store
func.func @in_place(%a: !rows, %b: !rows) attributes {pydsl.disjoint} {
  linalg.map { arith.addi } ins(%a, %b : !rows, !rows) outs(%b : !rows)
  return
}
