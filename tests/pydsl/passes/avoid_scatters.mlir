// RUN: pydsl opt %s --pydsl-avoid-scatters | filecheck %s

// CHECK-LABEL: @field_of_each_record
// CHECK:       } {llvm.loop_annotation = {{.*}}vectorize = <disable = true>
func.func @field_of_each_record(%bytes: memref<?xi8>, %n: index, %x: f64) {
  %c0 = arith.constant 0 : index
  %c24 = arith.constant 24 : index
  scf.for %at = %c0 to %n step %c24 {
    %field = memref.view %bytes[%at][] : memref<?xi8> to memref<f64>
    memref.store %x, %field[] : memref<f64>
  }
  return
}

// CHECK-LABEL: @within_one_record
// CHECK-NOT:   loop_annotation
func.func @within_one_record(%bytes: memref<?xi8>, %at: index, %x: f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %field = memref.view %bytes[%at][] : memref<?xi8> to memref<64xf64>
  scf.for %k = %c0 to %c64 step %c1 {
    memref.store %x, %field[%k] : memref<64xf64>
  }
  return
}
