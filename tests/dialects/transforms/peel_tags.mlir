// RUN: pydsl opt %s --pydsl-peel-tags | mlir-opt | filecheck %s

// CHECK-LABEL: @settles
// CHECK:         %[[PEELED:.+]]:3 = scf.while
// CHECK:           arith.cmpi ne, %{{.+}}, %c1_i8
// CHECK:         %[[START:.+]] = arith.maxsi %[[PEELED]]#0
// CHECK-NEXT:    %[[LEAST:.+]] = scf.for %{{.+}} = %[[START]] {{.+}} = %[[PEELED]]#1) -> (i64)
// CHECK-NOT:       i8
// CHECK:         return %[[LEAST]], %[[PEELED]]#2
func.func @settles(%x: memref<?xi64>, %n: index) -> (i64, i8) {
  %first = arith.constant 0 : index
  %step = arith.constant 1 : index
  %zero = arith.constant 0 : i64
  %unset = arith.constant 0 : i8
  %set = arith.constant 1 : i8
  %found:2 = scf.for %i = %first to %n step %step iter_args(%best = %zero, %best.tag = %unset) -> (i64, i8) {
    %v = memref.load %x[%i] : memref<?xi64>
    %is_unset = arith.cmpi eq, %best.tag, %unset : i8
    %is_less = arith.cmpi slt, %v, %best : i64
    %takes = arith.ori %is_unset, %is_less : i1
    %next = arith.select %takes, %v, %best : i64
    %tag = arith.select %takes, %set, %best.tag : i8
    scf.yield %next, %tag : i64, i8
  }
  return %found#0, %found#1 : i64, i8
}

// CHECK-LABEL: @alternates
// CHECK-NOT:     scf.while
func.func @alternates(%x: memref<?xi8>, %n: index, %start: i8) {
  %first = arith.constant 0 : index
  %step = arith.constant 1 : index
  %even = arith.constant 0 : i8
  %odd = arith.constant 1 : i8
  %last = scf.for %i = %first to %n step %step iter_args(%s.tag = %start) -> i8 {
    %is_even = arith.cmpi eq, %s.tag, %even : i8
    %tag = arith.select %is_even, %odd, %even : i8
    memref.store %tag, %x[%i] : memref<?xi8>
    scf.yield %tag : i8
  }
  return
}

// A minimum of bytes would stay at 0, but it may never get there.
// CHECK-LABEL: @no_tag
// CHECK-NOT:     scf.while
func.func @no_tag(%x: memref<?xi8>, %n: index, %start: i8) -> i8 {
  %first = arith.constant 0 : index
  %step = arith.constant 1 : index
  %least = scf.for %i = %first to %n step %step iter_args(%best = %start) -> i8 {
    %v = memref.load %x[%i] : memref<?xi8>
    %is_less = arith.cmpi ult, %v, %best : i8
    %next = arith.select %is_less, %v, %best : i8
    scf.yield %next : i8
  }
  return %least : i8
}
