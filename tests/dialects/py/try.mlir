// RUN: pydsl opt %s --canonicalize | filecheck %s
// RUN: pydsl opt %s --convert-py-to-upstream | mlir-opt | pydsl opt --convert-upstream-to-py --canonicalize | filecheck %s

// CHECK-LABEL: @every_op
// CHECK-NEXT:    %[[SLOT:.+]] = py.slot
// CHECK-NEXT:    %[[FAILED:.+]], %[[E:.+]], %{{.+}} = py.try -> i64 {
// CHECK-NEXT:      py.exchange %[[SLOT]], %[[X:.+]] : i64
// CHECK:           py.yield %{{.+}} : i64
// CHECK:         scf.if %[[FAILED]]
// CHECK-NEXT:      %[[BEFORE:.+]] = py.handle %[[E]]
// CHECK-NEXT:      py.inspect %[[E]] ".args[0]" to "int" : i1, i64
// CHECK-NEXT:      py.chain %[[E]] from %[[BEFORE]]
// CHECK-NEXT:      py.reraise %[[E]]
// CHECK:         py.matches %[[E]], exact "Mine" {capture = 3 : i64}
func.func @every_op(%x: i64) -> (i1, i64, i64) {
  %slot = py.slot
  %failed, %e, %sum = py.try -> (i64) {
    %old = py.exchange %slot, %x : i64
    py.check_overflow add %x, %x : i64
    %twice = arith.addi %x, %x : i64
    py.yield %twice : i64
  }
  %kept = py.exchange %slot, %sum : i64
  scf.if %failed {
    %before = py.handle %e
    %found, %number = py.inspect %e ".args[0]" to "int" : i1, i64
    py.chain %e from %before
    py.reraise %e
  }
  %mine = py.matches %e, exact "Mine" {capture = 3}
  return %mine, %sum, %kept : i1, i64, i64
}

// CHECK-LABEL: @nothing_can_fail
// CHECK-NOT:     py.
// CHECK:         return %false
func.func @nothing_can_fail(%a: memref<f32>, %x: f32) -> (i1, f32) {
  %slot = py.slot
  %failed, %e, %y = py.try -> (f32) {
    %old = py.exchange %slot, %x : f32
    %loaded = memref.load %a[] : memref<f32>
    py.yield %loaded : f32
  }
  return %failed, %y : i1, f32
}

// CHECK-LABEL: @an_allocation_can
// CHECK:         py.try -> memref<?xf32> {
func.func @an_allocation_can(%n: index) -> (i1, memref<?xf32>, index) {
  %failed, %e, %a, %same = py.try -> (memref<?xf32>, index) {
    %new = memref.alloc(%n) : memref<?xf32>
    py.yield %new, %n : memref<?xf32>, index
  }
  return %failed, %a, %same : i1, memref<?xf32>, index
}
