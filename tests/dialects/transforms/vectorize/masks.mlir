// RUN: pydsl opt %s --pydsl-vectorize=isa=avx2 | mlir-opt | filecheck %s

// CHECK-LABEL: @find
// CHECK:         scf.for %[[START:[^ ]+]] = %{{.+}} step %c64
// CHECK:           vector.bitcast %{{.+}} : vector<64xi1> to vector<1xi64>
// CHECK:           math.ctpop
// CHECK:           } else {
// CHECK:             math.cttz
// CHECK-NOT:         scf.if
// CHECK:             memref.store
func.func @find(%mask: memref<?xi1>, %n: index) -> memref<?xindex> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %places = memref.alloc(%n) : memref<?xindex>
  %count = scf.for %i = %c0 to %n step %c1 iter_args(%rank = %c0) -> index {
    %is_true = memref.load %mask[%i] : memref<?xi1>
    %next = scf.if %is_true -> index {
      memref.store %i, %places[%rank] : memref<?xindex>
      %more = arith.addi %rank, %c1 : index
      scf.yield %more : index
    } else {
      scf.yield %rank : index
    }
    scf.yield %next : index
  } {pydsl.masked = "find"}
  return %places : memref<?xindex>
}

// CHECK-LABEL: @may_write_to_the_mask
// CHECK-NOT:     math.ctpop
// CHECK:         return
func.func @may_write_to_the_mask(%mask: memref<?xi1>, %kept: memref<?xi1>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = scf.for %i = %c0 to %n step %c1 iter_args(%rank = %c0) -> index {
    %is_true = memref.load %mask[%i] : memref<?xi1>
    %next = scf.if %is_true -> index {
      memref.store %is_true, %kept[%rank] : memref<?xi1>
      %more = arith.addi %rank, %c1 : index
      scf.yield %more : index
    } else {
      scf.yield %rank : index
    }
    scf.yield %next : index
  } {pydsl.masked = "pack"}
  return
}
