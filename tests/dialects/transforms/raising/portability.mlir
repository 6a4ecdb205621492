// RUN: pydsl opt %s --pydsl-inline-checks --pydsl-guard-asserts --pydsl-replace-poison | mlir-opt | filecheck %s

// CHECK-LABEL: @checks
// CHECK:         call @pydsl.check_index
// CHECK:         scf.parallel
// CHECK-NOT:       call
// CHECK:           scf.if
// CHECK:             cf.assert %false{{.*}}, "IndexError: index out of bounds"
func.func @checks(%a: memref<?xf32>, %n: index, %at: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %v = memref.load %a[%at] {pydsl.checked} : memref<?xf32>
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    memref.store %v, %a[%i] {pydsl.checked} : memref<?xf32>
  }
  return
}

// CHECK-LABEL: @poison
// CHECK:         arith.constant 0.0{{.*}} : f32
// CHECK:         complex.constant
// CHECK:         tensor.empty(%{{.+}}) : tensor<?x2xi8>
// CHECK:         ub.poison : memref<2xi8>
func.func @poison() -> (f32, complex<f32>, tensor<?x2xi8>, memref<2xi8>) {
  %a = ub.poison : f32
  %b = ub.poison : complex<f32>
  %c = ub.poison : tensor<?x2xi8>
  %d = ub.poison : memref<2xi8>
  return %a, %b, %c, %d : f32, complex<f32>, tensor<?x2xi8>, memref<2xi8>
}
