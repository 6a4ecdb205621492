// RUN: pydsl opt %s --pass-pipeline='pydsl-insert-checks,pydsl-plan-loops{isa=avx2}' | mlir-opt | filecheck %s
// RUN: pydsl opt %s --pass-pipeline='pydsl-insert-checks,pydsl-plan-loops{isa=scalar threads}' | mlir-opt | filecheck %s --check-prefix=THREADS

// CHECK-LABEL:   func.func @independent
// CHECK:           memref.store
// CHECK-NEXT:    } {pydsl.lanes = 16 : i64}
// THREADS-LABEL: func.func @independent
// THREADS:         scf.parallel
// THREADS-NOT:     pydsl.lanes
func.func @independent(%a: memref<?xf64>, %out: memref<?xf64>, %n: index, %m: index, %zero: f64)
    attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %sum = scf.for %k = %c0 to %m step %c1 iter_args(%total = %zero) -> f64 {
      %at = arith.addi %i, %k : index
      %x = memref.load %a[%at] : memref<?xf64>
      %next = arith.addf %total, %x : f64
      scf.yield %next : f64
    }
    memref.store %sum, %out[%i] : memref<?xf64>
  }
  return
}

// CHECK-LABEL:   func.func @in_place
// CHECK-NOT:       pydsl.lanes
// THREADS-LABEL: func.func @in_place
// THREADS-NOT:     scf.parallel
func.func @in_place(%a: memref<?xf64>, %out: memref<?xf64>, %n: index, %m: index, %zero: f64)
    attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %sum = scf.for %k = %c0 to %m step %c1 iter_args(%total = %zero) -> f64 {
      %at = arith.addi %i, %k : index
      %x = memref.load %a[%at] : memref<?xf64>
      %next = arith.addf %total, %x : f64
      scf.yield %next : f64
    }
    memref.store %sum, %a[%i] : memref<?xf64>
  }
  return
}

// On threads, later iterations could write to the argument before an earlier one raises.
// CHECK-LABEL:   func.func @may_raise
// CHECK:           pydsl.lanes
// THREADS-LABEL: func.func @may_raise
// THREADS-NOT:     scf.parallel
func.func @may_raise(%a: memref<?xf64>, %out: memref<?xf64>, %n: index, %m: index, %zero: f64)
    attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %sum = scf.for %k = %c0 to %m step %c1 iter_args(%total = %zero) -> f64 {
      %at = arith.addi %i, %k : index
      %x = memref.load %a[%at] : memref<?xf64>
      %next = arith.addf %total, %x : f64
      scf.yield %next : f64
    }
    %positive = arith.cmpf ogt, %sum, %zero : f64
    cf.assert %positive, "ValueError: not positive"
    memref.store %sum, %out[%i] : memref<?xf64>
  }
  return
}

// CHECK-LABEL:   func.func @flat_rows
// THREADS-LABEL: func.func @flat_rows
// THREADS:         scf.parallel
func.func @flat_rows(%a: memref<?xf64>, %n: index, %m: index, %x: f64)
    attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    scf.for %j = %c0 to %m step %c1 {
      %row = arith.muli %i, %m : index
      %at = arith.addi %row, %j : index
      memref.store %x, %a[%at] : memref<?xf64>
    }
  }
  return
}

// THREADS-LABEL: func.func @overlapping_rows
// THREADS-NOT:     scf.parallel
func.func @overlapping_rows(%a: memref<?xf64>, %n: index, %m: index, %pitch: index, %x: f64)
    attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    scf.for %j = %c0 to %m step %c1 {
      %row = arith.muli %i, %pitch : index
      %at = arith.addi %row, %j : index
      memref.store %x, %a[%at] : memref<?xf64>
    }
  }
  return
}
