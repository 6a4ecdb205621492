// RUN: pydsl opt %s --pydsl-insert-checks --pydsl-vectorize-loops --canonicalize --cse | mlir-opt | filecheck %s

// The inner loop is uniform, so it stays, and carries a vector where it added to `out[i]`.
// CHECK-LABEL: func.func @inner_reduction
// CHECK:         scf.while
// CHECK:           scf.for {{.*}} -> (vector<4xf64>)
// CHECK-NEXT:        arith.addi
// CHECK-NEXT:        vector.load %arg0
// CHECK-NEXT:        arith.addf {{.*}} : vector<4xf64>
// CHECK:           vector.store {{.*}}, %arg1
// CHECK:         scf.for
// CHECK:           memref.store
func.func @inner_reduction(%a: memref<?xf64>, %out: memref<?xf64>, %n: index, %m: index)
    attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    scf.for %k = %c0 to %m step %c1 {
      %at = arith.addi %i, %k : index
      %x = memref.load %a[%at] : memref<?xf64>
      %old = memref.load %out[%i] : memref<?xf64>
      %new = arith.addf %old, %x : f64
      memref.store %new, %out[%i] : memref<?xf64>
    }
  } {pydsl.lanes = 4}
  return
}

// CHECK-LABEL: func.func @divergent_while
// CHECK:         scf.while {{.*}} : (vector<4xi1>, vector<4xf64>, vector<4xf64>)
// CHECK:           %[[ANY:.+]] = vector.reduction <or>
// CHECK:           scf.condition(%[[ANY]])
func.func @divergent_while(%a: memref<?xf64>, %n: index, %limit: f64)
    attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %start = memref.load %a[%i] : memref<?xf64>
    %end = scf.while (%x = %start) : (f64) -> f64 {
      %small = arith.cmpf olt, %x, %limit : f64
      scf.condition(%small) %x : f64
    } do {
    ^bb0(%x: f64):
      %square = arith.mulf %x, %x : f64
      scf.yield %square : f64
    }
    memref.store %end, %a[%i] : memref<?xf64>
  } {pydsl.lanes = 4}
  return
}

// The store waits for the check after it, which only the scalar loop raises.
// CHECK-LABEL: func.func @held_back_store
// CHECK:         scf.while
// CHECK-NOT:       {{store|cf.assert}}
// CHECK:           vector.reduction <or>
// CHECK:           scf.if
// CHECK:             vector.store
// CHECK:         scf.for
// CHECK:           memref.store
// CHECK:           cf.assert
func.func @held_back_store(%a: memref<?xf64>, %out: memref<?xf64>, %n: index, %limit: f64)
    attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %a[%i] : memref<?xf64>
    memref.store %x, %out[%i] : memref<?xf64>
    %small = arith.cmpf olt, %x, %limit : f64
    cf.assert %small, "ValueError: too large"
  } {pydsl.lanes = 4}
  return
}

// The roots are taken on lanes, and added up in order.
// CHECK-LABEL: func.func @float_sum
// CHECK:         math.sqrt {{.*}} : vector<4xf64>
// CHECK:         scf.for %{{.*}} = %c0 to %c4
// CHECK-NEXT:      memref.load
// CHECK-NEXT:      arith.addf {{.*}} : f64
func.func @float_sum(%a: memref<?xf64>, %n: index, %start: f64) -> f64
    attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%total = %start) -> f64 {
    %x = memref.load %a[%i] : memref<?xf64>
    %root = math.sqrt %x : f64
    %next = arith.addf %total, %root : f64
    scf.yield %next : f64
  } {pydsl.lanes = 4}
  return %sum : f64
}

// Away from the border the clamp does nothing.
// CHECK-LABEL: func.func @clamped
// CHECK-NOT:     vector.gather
// CHECK:         vector.load %arg0
// CHECK-NOT:     vector.gather
// CHECK:         return
func.func @clamped(%a: memref<?xf64>, %out: memref<?xf64>, %n: index)
    attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %before = arith.subi %i, %c1 : index
    %at = arith.maxsi %before, %c0 : index
    %x = memref.load %a[%at] : memref<?xf64>
    memref.store %x, %out[%i] : memref<?xf64>
  } {pydsl.lanes = 4}
  return
}

// Each lane's row is copied once, and then read as a part of a vector.
// CHECK-LABEL: func.func @reused_row
// CHECK:         %[[PACKED:.+]] = memref.alloc(%{{.+}}) : memref<?x4xf64>
// CHECK:         vector.from_elements
// CHECK:         vector.store {{.*}}, %[[PACKED]]
// CHECK:         scf.for
// CHECK-NEXT:      scf.for
// CHECK-NEXT:        vector.load %[[PACKED]]
func.func @reused_row(%a: memref<?x?xf64>, %out: memref<?xf64>, %n: index, %m: index, %zero: f64)
    attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %all = scf.for %j = %c0 to %m step %c1 iter_args(%outer = %zero) -> f64 {
      %row = scf.for %k = %c0 to %m step %c1 iter_args(%inner = %outer) -> f64 {
        %x = memref.load %a[%i, %k] : memref<?x?xf64>
        %next = arith.addf %inner, %x : f64
        scf.yield %next : f64
      }
      scf.yield %row : f64
    }
    memref.store %all, %out[%i] : memref<?xf64>
  } {pydsl.lanes = 4}
  return
}
