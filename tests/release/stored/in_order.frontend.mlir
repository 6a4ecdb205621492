module {
  func.func @in_order(%v: memref<?xf64>) attributes {pydsl.disjoint} {
    %c0 = arith.constant 0 : index
    %dim = memref.dim %v, %c0 : memref<?xf64>
    %0 = arith.index_cast %dim : index to i64
    %c1 = arith.constant 1 : index
    scf.for %i = %c1 to %dim step %c1 {
      %i_0 = arith.index_cast %i : index to i64
      %1 = memref.load %v[%i] {pydsl.checked} : memref<?xf64>
      %c1_i64 = arith.constant 1 : i64
      %2 = arith.subi %i_0, %c1_i64 : i64
      %3 = arith.index_cast %2 : i64 to index
      %4 = memref.load %v[%3] {pydsl.checked} : memref<?xf64>
      %5 = arith.addf %1, %4 : f64
      memref.store %5, %v[%i] {pydsl.checked} : memref<?xf64>
    } {pydsl.parallel}
    return
  }
}