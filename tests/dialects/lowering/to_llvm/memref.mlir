// RUN: pydsl opt %s --convert-scf-to-cf --convert-to-llvm | filecheck %s
// RUN: pydsl opt %s --convert-scf-to-cf --convert-to-llvm | mlir-opt

// Static parts of a memref are constants, and no descriptor is built.
// CHECK-LABEL: @element
// CHECK-SAME:    %{{.+}}: !llvm.ptr, %[[DATA:\w+]]: !llvm.ptr {llvm.noalias}
// CHECK:         %[[WIDTH:.+]] = llvm.mlir.constant(8 : i64)
// CHECK-NEXT:    %[[ROW:.+]] = llvm.mul %{{.+}}, %[[WIDTH]] overflow<nsw>
// CHECK-NEXT:    %[[START:.+]] = llvm.getelementptr inbounds %[[DATA]][%[[ROW]]] {{.*}}, f32
// CHECK-NEXT:    %[[AT:.+]] = llvm.getelementptr inbounds %[[START]]
// CHECK-NEXT:    llvm.load %[[AT]] {alignment = 4 : i64}
func.func @element(%m: memref<?x8xf32> {llvm.noalias}, %i: index, %j: index) -> f32 {
  %x = memref.load %m[%i, %j] : memref<?x8xf32>
  return %x : f32
}

// CHECK-LABEL: @only_dynamic_parts_are_passed
// CHECK:       ^bb1(%{{\w+}}: !llvm.ptr, %{{\w+}}: !llvm.ptr, %[[SIZE:\w+]]: i64):
// CHECK-NEXT:    llvm.return %[[SIZE]]
func.func @only_dynamic_parts_are_passed(%m: memref<?x8xf32>) -> index {
  %c0 = arith.constant 0 : index
  cf.br ^next(%m : memref<?x8xf32>)
^next(%same: memref<?x8xf32>):
  %n = memref.dim %same, %c0 : memref<?x8xf32>
  return %n : index
}

// CHECK-LABEL: @a_bool_is_a_byte
// CHECK:         %[[BYTES:.+]] = llvm.load {{.*}} -> vector<8xi8>
// CHECK-NEXT:    %[[BITS:.+]] = llvm.icmp "ne" %[[BYTES]]
// CHECK-NEXT:    llvm.zext %[[BITS]] : vector<8xi1> to vector<8xi8>
// CHECK:         %[[BYTE:.+]] = llvm.load {{.*}} -> i8
// CHECK-NEXT:    llvm.icmp "ne" %[[BYTE]]
func.func @a_bool_is_a_byte(%m: memref<8xi1>) -> i1 {
  %c0 = arith.constant 0 : index
  %all = vector.load %m[%c0] : memref<8xi1>, vector<8xi1>
  vector.store %all, %m[%c0] : memref<8xi1>, vector<8xi1>
  %first = memref.load %m[%c0] : memref<8xi1>
  return %first : i1
}

// CHECK-LABEL: @imaginary_parts
// CHECK-NOT:     unrealized
// CHECK:         llvm.getelementptr inbounds {{.*}}, f64
func.func @imaginary_parts(%m: memref<4xcomplex<f64>>, %i: index) -> f64 {
  %base, %offset, %size, %stride = memref.extract_strided_metadata %m
      : memref<4xcomplex<f64>> -> memref<complex<f64>>, index, index, index
  %parts = builtin.unrealized_conversion_cast %base : memref<complex<f64>> to memref<f64>
  %imag = memref.reinterpret_cast %parts to offset: [1], sizes: [4], strides: [2]
      : memref<f64> to memref<4xf64, strided<[2], offset: 1>>
  %x = memref.load %imag[%i] : memref<4xf64, strided<[2], offset: 1>>
  return %x : f64
}

// CHECK-LABEL: @rows_are_copied_whole
// CHECK:         llvm.cond_br
// CHECK:         llvm.intr.memmove
// CHECK-NOT:     llvm.cond_br
func.func @rows_are_copied_whole(%a: memref<?x?xf32, strided<[?, 1]>>, %b: memref<?x?xf32>) {
  memref.copy %a, %b : memref<?x?xf32, strided<[?, 1]>> to memref<?x?xf32>
  return
}

// CHECK-LABEL: @alloca_leaves_the_loop
// CHECK:         llvm.alloca
// CHECK:         llvm.br
// CHECK-NOT:     llvm.alloca
func.func @alloca_leaves_the_loop(%n: index) {
  scf.for %i = %n to %n step %n {
    %slot = memref.alloca() : memref<4xf32>
  }
  return
}

// A buffer that the next iteration still holds cannot share its memory.
// CHECK-LABEL: @carried_alloca_stays
// CHECK-NOT:     llvm.alloca
// CHECK:         llvm.cond_br
// CHECK:         llvm.alloca
func.func @carried_alloca_stays(%n: index, %first: memref<f32>) {
  %last = scf.for %i = %n to %n step %n iter_args(%previous = %first) -> memref<f32> {
    %slot = memref.alloca() : memref<f32>
    memref.copy %previous, %slot : memref<f32> to memref<f32>
    scf.yield %slot : memref<f32>
  }
  return
}

// CHECK-LABEL: @scope
// CHECK:         %[[TOP:.+]] = llvm.intr.stacksave
// CHECK-NEXT:    llvm.alloca
// CHECK-NEXT:    llvm.intr.stackrestore %[[TOP]]
func.func @scope(%n: index) {
  memref.alloca_scope {
    %slot = memref.alloca(%n) : memref<?xf32>
  }
  return
}
