// RUN: pydsl opt %s --pydsl-outline-parallel --canonicalize | mlir-opt | filecheck %s

// CHECK-LABEL: func.func @fill
// CHECK:         call @fill.task0(%c0, {{.*}}) {pydsl.fork}
// CHECK:       func.func private @fill.task0(%[[FIRST:[^:]+]]: index, %[[LAST:[^:]+]]: index
// CHECK:         scf.for %{{.*}} = %[[FIRST]] to %[[LAST]]
// CHECK-NEXT:      scf.for
// CHECK-NEXT:        memref.store
func.func @fill(%a: memref<?x?xf32>, %x: f32, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.parallel (%i, %j) = (%c0, %c0) to (%n, %n) step (%c1, %c1) {
    memref.store %x, %a[%i, %j] : memref<?x?xf32>
  }
  return
}

// CHECK-LABEL: func.func @total
// CHECK:         %[[PIECES:.+]] = memref.alloca() : memref<128xf32>
// CHECK:         call @total.task0
// CHECK-NEXT:    scf.for
// CHECK-NEXT:      memref.load %[[PIECES]]
// CHECK-NEXT:      arith.addf
func.func @total(%a: memref<?xf32>, %x: f32, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x) -> f32 {
    %item = memref.load %a[%i] : memref<?xf32>
    %next = arith.subf %s, %item : f32
    scf.yield %next : f32
  } {pydsl.parallel}
  return %sum : f32
}

// CHECK-LABEL: func.func @running_total
// CHECK-NOT:     call
// CHECK:         pydsl.in_order = "it carries a value, which is not a plain reduction"
func.func @running_total(%a: memref<?xf32>, %x: f32, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x) -> f32 {
    %next = arith.addf %s, %x : f32
    memref.store %next, %a[%i] : memref<?xf32>
    scf.yield %next : f32
  } {pydsl.parallel}
  return %sum : f32
}

// Each piece clears a copy of its own and counts into that, unless it is the only piece.
// CHECK-LABEL: func.func @histogram
// CHECK:         %[[COPIES:.+]] = memref.alloc(%{{.+}}) : memref<?xi8>
// CHECK:         call @histogram.task0
// CHECK-NEXT:    scf.for
// CHECK:           memref.view %[[COPIES]]
// CHECK:           arith.addi
// CHECK:       func.func private @histogram.task0
// CHECK:         %[[OWN:.+]] = scf.if
// CHECK:           memref.view
// CHECK:         memref.store %{{.+}}, %[[OWN]]
func.func @histogram(%keys: memref<?xindex>, %counts: memref<?xi32>, %n: index)
    attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  scf.for %i = %c0 to %n step %c1 {
    %key = memref.load %keys[%i] : memref<?xindex>
    %old = memref.load %counts[%key] : memref<?xi32>
    %new = arith.addi %old, %one : i32
    memref.store %new, %counts[%key] : memref<?xi32>
  } {pydsl.parallel}
  return
}

// CHECK-LABEL: func.func @doubled
// CHECK-NOT:     call
// CHECK:         pydsl.in_order = "two iterations may update the same element of an array
// CHECK:         call @doubled.task0
func.func @doubled(%keys: memref<?xindex>, %counts: memref<?xi32>, %n: index)
    attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %key = memref.load %keys[%i] : memref<?xindex>
    %old = memref.load %counts[%key] : memref<?xi32>
    %new = arith.addi %old, %old : i32
    memref.store %new, %counts[%key] : memref<?xi32>
  } {pydsl.parallel}
  scf.for %i = %c0 to %n step %c1 {
    %key = memref.load %keys[%i] : memref<?xindex>
    %old = memref.load %counts[%key] : memref<?xi32>
    %new = arith.addi %old, %old : i32
    memref.store %new, %counts[%key] : memref<?xi32>
  } {pydsl.parallel = "independent"}
  return
}
