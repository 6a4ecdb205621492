// RUN: pydsl opt %s --pydsl-branch-wraps | mlir-opt | filecheck %s

func.func private @pydsl.check_index(index, index)

// CHECK-LABEL: @count
// CHECK:         %[[KEY:.+]] = memref.load
// CHECK:         %[[WRAPPED:.+]] = arith.select
// CHECK-NEXT:    memref.store %[[WRAPPED]]
// CHECK-NEXT:    %[[PLAIN:.+]] = arith.cmpi ult, %[[KEY]]
// CHECK-NEXT:    %[[AT:.+]] = scf.if %[[PLAIN]]
// CHECK-NEXT:      scf.yield %[[KEY]]
// CHECK-NEXT:    } else {
// CHECK-NEXT:      call @pydsl.check_index(%[[WRAPPED]],
// CHECK-NEXT:      scf.yield %[[WRAPPED]]
// CHECK-NEXT:    } {llvm.likely}
// CHECK-NEXT:    memref.load %{{.+}}[%[[AT]]]
// CHECK-NEXT:    call @pydsl.check_index(%[[AT]],
// CHECK-NEXT:    memref.store %{{.+}}[%[[AT]]]
func.func @count(%keys: memref<?xindex>, %counts: memref<?xi64>, %n: index, %other: index) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  scf.for %i = %zero to %n step %one {
    %key = memref.load %keys[%i] : memref<?xindex>
    %negative = arith.cmpi slt, %key, %zero : index
    %shifted = arith.addi %key, %n : index
    %at = arith.select %negative, %shifted, %key : index
    memref.store %at, %keys[%i] : memref<?xindex>
    func.call @pydsl.check_index(%at, %n) {pydsl.call = "check_index"} : (index, index) -> ()
    %old = memref.load %counts[%at] : memref<?xi64>
    func.call @pydsl.check_index(%at, %n) {pydsl.call = "check_index"} : (index, index) -> ()
    func.call @pydsl.check_index(%at, %other) {pydsl.call = "check_index"} : (index, index) -> ()
    memref.store %old, %counts[%at] : memref<?xi64>
  }
  return
}

// CHECK-LABEL: @outside_loops
// CHECK-NOT:     scf.if
func.func @outside_loops(%key: index, %n: index) -> index {
  %zero = arith.constant 0 : index
  %negative = arith.cmpi slt, %key, %zero : index
  %shifted = arith.addi %key, %n : index
  %at = arith.select %negative, %shifted, %key : index
  func.call @pydsl.check_index(%at, %n) {pydsl.call = "check_index"} : (index, index) -> ()
  return %at : index
}
