// RUN: pydsl opt %s --pass-pipeline=pydsl-promote-elements,canonicalize | mlir-opt | filecheck %s

// The store is made only if the loop has run.
// CHECK-LABEL: func.func @accumulated
// CHECK:         %[[SUM:.+]] = scf.for {{.*}} -> (f64)
// CHECK-NOT:     memref.store
// CHECK:         scf.yield
// CHECK:         scf.if
// CHECK-NEXT:    memref.store %[[SUM]]
func.func @accumulated(%a: memref<?x?xf64>, %x: memref<?xf64>, %i: index)
    attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %j = %c0 to %i step %c1 {
    %old = memref.load %x[%i] : memref<?xf64>
    %left = memref.load %a[%i, %j] : memref<?x?xf64>
    %right = memref.load %x[%j] : memref<?xf64>
    %term = arith.mulf %left, %right : f64
    %new = arith.subf %old, %term : f64
    memref.store %new, %x[%i] : memref<?xf64>
  }
  return
}

// An exception shows each store, so only the load goes.
// CHECK-LABEL: func.func @may_raise
// CHECK:         scf.for {{.*}} iter_args(%[[SUM:.+]] = %{{.+}}) -> (f64)
// CHECK:         cf.assert
// CHECK:         %[[NEW:.+]] = arith.subf %[[SUM]]
// CHECK-NEXT:    memref.store %[[NEW]]
// CHECK-NEXT:    scf.yield %[[NEW]]
// CHECK-NOT:     memref.store
func.func @may_raise(%a: memref<?x?xf64>, %x: memref<?xf64>, %i: index, %n: index)
    attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %j = %c0 to %i step %c1 {
    %ok = arith.cmpi ne, %j, %n : index
    cf.assert %ok, "ValueError: no"
    %old = memref.load %x[%i] : memref<?xf64>
    %left = memref.load %a[%i, %j] : memref<?x?xf64>
    %right = memref.load %x[%j] : memref<?xf64>
    %term = arith.mulf %left, %right : f64
    %new = arith.subf %old, %term : f64
    memref.store %new, %x[%i] : memref<?xf64>
  }
  return
}

// CHECK-LABEL: func.func @may_reach_the_element
// CHECK-NOT:     iter_args
// CHECK:         return
func.func @may_reach_the_element(%a: memref<?x?xf64>, %x: memref<?xf64>, %i: index, %n: index)
    attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %j = %c0 to %n step %c1 {
    %old = memref.load %x[%i] : memref<?xf64>
    %left = memref.load %a[%i, %j] : memref<?x?xf64>
    %right = memref.load %x[%j] : memref<?xf64>
    %term = arith.mulf %left, %right : f64
    %new = arith.subf %old, %term : f64
    memref.store %new, %x[%i] : memref<?xf64>
  }
  return
}
