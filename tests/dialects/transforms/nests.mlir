// RUN: pydsl opt %s --pass-pipeline='pydsl-restructure-nests{isa=avx2},canonicalize' | mlir-opt | filecheck %s

// CHECK-LABEL: func.func @product
// CHECK:         scf.if
// CHECK:         scf.for {{.*}} step %c256
// CHECK:         %[[PANEL:.+]] = memref.alloc() : memref<256xf64>
// CHECK:         scf.for {{.*}} step %c4
// CHECK:         scf.for {{.*}} -> (f64, f64, f64, f64)
// CHECK:         memref.load %[[PANEL]]
// CHECK-NOT:     memref.store
// CHECK:         scf.yield
// CHECK:         pydsl.lanes = 8
// CHECK:         } else {
func.func @product(%a: memref<?x?xf64>, %b: memref<?x?xf64>, %c: memref<?x?xf64>, %n: index)
    attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    scf.for %k = %c0 to %n step %c1 {
      scf.for %j = %c0 to %n step %c1 {
        %old = memref.load %c[%i, %j] : memref<?x?xf64>
        %left = memref.load %a[%i, %k] : memref<?x?xf64>
        %right = memref.load %b[%k, %j] : memref<?x?xf64>
        %term = arith.mulf %left, %right : f64
        %new = arith.addf %old, %term : f64
        memref.store %new, %c[%i, %j] : memref<?x?xf64>
      }
    }
  }
  return
}

// A row needs those above it, so only the loop over `k` is jammed.
// CHECK-LABEL: func.func @product_in_place
// CHECK-NOT:     pydsl.lanes
// CHECK:         scf.for {{.*}} step %c4
// CHECK-NOT:     memref.store
// CHECK-COUNT-4: arith.addf
// CHECK-NEXT:    memref.store
// CHECK-NOT:     pydsl.lanes
func.func @product_in_place(%a: memref<?x?xf64>, %c: memref<?x?xf64>, %n: index)
    attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    scf.for %k = %c0 to %i step %c1 {
      scf.for %j = %c0 to %n step %c1 {
        %old = memref.load %c[%i, %j] : memref<?x?xf64>
        %left = memref.load %a[%i, %k] : memref<?x?xf64>
        %right = memref.load %c[%k, %j] : memref<?x?xf64>
        %term = arith.mulf %left, %right : f64
        %new = arith.addf %old, %term : f64
        memref.store %new, %c[%i, %j] : memref<?x?xf64>
      }
    }
  }
  return
}

// CHECK-LABEL: func.func @may_raise
// CHECK-NOT:     scf.if
// CHECK-NOT:     step %c4
// CHECK:         return
func.func @may_raise(%a: memref<?x?xf64>, %b: memref<?x?xf64>, %c: memref<?x?xf64>, %n: index)
    attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    scf.for %k = %c0 to %n step %c1 {
      scf.for %j = %c0 to %n step %c1 {
        %inside = arith.cmpi ne, %j, %k : index
        cf.assert %inside, "ValueError: no"
        %old = memref.load %c[%i, %j] : memref<?x?xf64>
        %left = memref.load %a[%i, %k] : memref<?x?xf64>
        %right = memref.load %b[%k, %j] : memref<?x?xf64>
        %term = arith.mulf %left, %right : f64
        %new = arith.addf %old, %term : f64
        memref.store %new, %c[%i, %j] : memref<?x?xf64>
      }
    }
  }
  return
}

// Nobody sees the result after an exception, and each iteration would raise the same.
// CHECK-LABEL: func.func @checked_minimum
// CHECK:         arith.select
// CHECK:         pydsl.lanes = 8
func.func @checked_minimum(%a: memref<?x?xf64>, %b: memref<?x?xf64>, %n: index)
    attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %inf = arith.constant 0x7FF0000000000000 : f64
  %out = memref.alloc(%n, %n) : memref<?x?xf64>
  scf.for %i = %c0 to %n step %c1 {
    scf.for %j = %c0 to %n step %c1 {
      %least = scf.for %k = %c0 to %n step %c1 iter_args(%best = %inf) -> f64 {
        %u = memref.load %a[%i, %k] : memref<?x?xf64>
        %v = memref.load %b[%k, %j] : memref<?x?xf64>
        %sum = arith.addf %u, %v : f64
        %less = arith.cmpf olt, %sum, %best : f64
        %next = scf.if %less -> f64 {
          %again = memref.load %b[%k, %j] : memref<?x?xf64>
          scf.yield %again : f64
        } else {
          scf.yield %best : f64
        }
        scf.yield %next : f64
      }
      %found = arith.cmpf olt, %least, %inf : f64
      cf.assert %found, "ValueError: no"
      memref.store %least, %out[%i, %j] : memref<?x?xf64>
    }
  }
  memref.copy %out, %a : memref<?x?xf64> to memref<?x?xf64>
  return
}

// CHECK-LABEL: func.func @by_columns
// CHECK:         scf.if
// CHECK-NEXT:    scf.for %[[I:.+]] =
// CHECK-NEXT:    scf.for %[[J:.+]] =
// CHECK-NEXT:    memref.load %arg0[%[[I]], %[[J]]]
func.func @by_columns(%a: memref<?x?xf64>, %b: memref<?x?xf64>, %n: index)
    attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %j = %c0 to %n step %c1 {
    scf.for %i = %c0 to %n step %c1 {
      %v = memref.load %a[%i, %j] : memref<?x?xf64>
      memref.store %v, %b[%i, %j] : memref<?x?xf64>
    }
  }
  return
}

// CHECK-LABEL: func.func @scheduled
// CHECK-NOT:     scf.if
// CHECK-NOT:     step %c4
// CHECK:         return
func.func @scheduled(%a: memref<?x?xf64>, %b: memref<?x?xf64>, %n: index)
    attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %j = %c0 to %n step %c1 {
    scf.for %i = %c0 to %n step %c1 {
      %v = memref.load %a[%i, %j] : memref<?x?xf64>
      memref.store %v, %b[%i, %j] : memref<?x?xf64>
    } {pydsl.scheduled}
  }
  return
}

// CHECK-LABEL: func.func @skewed
// CHECK-NOT:     scf.if
// CHECK-NOT:     step %c8
// CHECK:         return
func.func @skewed(%a: memref<?x?xf64>, %n: index)
    attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %j = %c1 to %n step %c1 {
    scf.for %i = %c0 to %n step %c1 {
      %below = arith.addi %i, %c1 : index
      %left = arith.subi %j, %c1 : index
      %v = memref.load %a[%below, %left] : memref<?x?xf64>
      memref.store %v, %a[%i, %j] : memref<?x?xf64>
    }
  }
  return
}

// CHECK-LABEL: func.func @transpose
// CHECK:         scf.for {{.*}} step %c8
// CHECK:         scf.for
// CHECK-COUNT-8: memref.store
func.func @transpose(%a: memref<?x?xf64>, %b: memref<?x?xf64>, %n: index)
    attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    scf.for %j = %c0 to %n step %c1 {
      %v = memref.load %a[%i, %j] : memref<?x?xf64>
      memref.store %v, %b[%j, %i] : memref<?x?xf64>
    }
  }
  return
}

// CHECK-LABEL: func.func @forward_substitution
// CHECK:         scf.for {{.*}} step %c4
// CHECK:         scf.for {{.*}} -> (f64, f64, f64, f64)
// CHECK-COUNT-3: scf.for {{.*}} -> (f64)
func.func @forward_substitution(%a: memref<?x?xf64>, %x: memref<?xf64>, %n: index)
    attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    scf.for %j = %c0 to %i step %c1 {
      %old = memref.load %x[%i] : memref<?xf64>
      %left = memref.load %a[%i, %j] : memref<?x?xf64>
      %right = memref.load %x[%j] : memref<?xf64>
      %term = arith.mulf %left, %right : f64
      %new = arith.subf %old, %term : f64
      memref.store %new, %x[%i] : memref<?xf64>
    }
  }
  return
}

// The first term of each sum needs the row before.
// CHECK-LABEL: func.func @newest_first
// CHECK-NOT:     step %c4
// CHECK:         return
func.func @newest_first(%a: memref<?x?xf64>, %x: memref<?xf64>, %n: index)
    attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    scf.for %j = %c0 to %i step %c1 {
      %back = arith.subi %i, %j : index
      %at = arith.subi %back, %c1 : index
      %old = memref.load %x[%i] : memref<?xf64>
      %left = memref.load %a[%i, %j] : memref<?x?xf64>
      %right = memref.load %x[%at] : memref<?xf64>
      %term = arith.mulf %left, %right : f64
      %new = arith.subf %old, %term : f64
      memref.store %new, %x[%i] : memref<?xf64>
    }
  }
  return
}

// CHECK-LABEL: func.func @recurrence_along_rows
// CHECK:         scf.for {{.*}} iter_args(%[[LAST:.+]] = %{{.+}}) -> (f64)
// CHECK:         arith.mulf %[[LAST]]
func.func @recurrence_along_rows(%a: memref<?x?xf64>, %x: memref<?xf64>, %n: index)
    attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    scf.for %j = %c1 to %n step %c1 {
      %before = arith.subi %j, %c1 : index
      %old = memref.load %a[%i, %j] : memref<?x?xf64>
      %left = memref.load %a[%i, %before] : memref<?x?xf64>
      %right = memref.load %x[%j] : memref<?xf64>
      %term = arith.mulf %left, %right : f64
      %new = arith.addf %old, %term : f64
      memref.store %new, %a[%i, %j] : memref<?x?xf64>
    }
  }
  return
}
