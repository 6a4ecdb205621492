module {
  func.func @affine(%v: memref<?xf64>) attributes {pydsl.disjoint} {
    %c0 = arith.constant 0 : index
    %dim = memref.dim %v, %c0 : memref<?xf64>
    %0 = arith.index_cast %dim : index to i64
    %c0_0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    affine.for %i = 0 to %dim {
      %i_1 = arith.index_cast %i : index to i64
      %1 = affine.load %v[%i] {pydsl.checked} : memref<?xf64>
      %cst = arith.constant 2.000000e+00 : f64
      %2 = arith.mulf %1, %cst : f64
      affine.store %2, %v[%i] {pydsl.checked} : memref<?xf64>
    }
    return
  }
}