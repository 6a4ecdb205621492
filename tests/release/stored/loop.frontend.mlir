module {
  func.func @loop(%v: memref<?xf64>, %first: i64, %last: i64) attributes {pydsl.disjoint} {
    %c0 = arith.constant 0 : index
    %dim = memref.dim %v, %c0 : memref<?xf64>
    %0 = arith.index_cast %first : i64 to index
    %1 = arith.index_cast %last : i64 to index
    %c1 = arith.constant 1 : index
    scf.for %i = %0 to %1 step %c1 {
      %i_0 = arith.index_cast %i : index to i64
      %c0_1 = arith.constant 0 : index
      %2 = arith.cmpi slt, %i, %c0_1 : index
      %3 = arith.addi %i, %dim : index
      %4 = arith.select %2, %3, %i : index
      %5 = memref.load %v[%4] {pydsl.checked} : memref<?xf64>
      %6 = arith.sitofp %i_0 : i64 to f64
      %7 = arith.addf %5, %6 : f64
      memref.store %7, %v[%4] {pydsl.checked} : memref<?xf64>
    }
    return
  }
}