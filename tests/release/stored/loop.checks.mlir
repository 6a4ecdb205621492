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
      %c0_2 = arith.constant 0 : index
      %dim_3 = memref.dim %v, %c0_2 : memref<?xf64>
      func.call @pydsl.check_index(%4, %dim_3) {pydsl.axis = 0 : i64, pydsl.call = "check_index"} : (index, index) -> ()
      %5 = memref.load %v[%4] : memref<?xf64>
      %6 = arith.sitofp %i_0 : i64 to f64
      %7 = arith.addf %5, %6 : f64
      %c0_4 = arith.constant 0 : index
      %dim_5 = memref.dim %v, %c0_4 : memref<?xf64>
      func.call @pydsl.check_index(%4, %dim_5) {pydsl.axis = 0 : i64, pydsl.call = "check_index"} : (index, index) -> ()
      memref.store %7, %v[%4] : memref<?xf64>
    }
    return
  }
  func.func private @pydsl.check_index(%arg0: index, %arg1: index) attributes {no_inline} {
    %0 = arith.cmpi ult, %arg0, %arg1 : index
    cf.assert %0, "IndexError: index out of bounds"
    return
  }
}