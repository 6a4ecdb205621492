module {
  func.func @parallel_sum(%v: memref<?xf64>, %n: i64) -> f64 attributes {pydsl.disjoint} {
    %c0 = arith.constant 0 : index
    %dim = memref.dim %v, %c0 : memref<?xf64>
    %0 = arith.index_cast %n : i64 to index
    %cst = arith.constant 0.000000e+00 : f64
    %c0_0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %total = scf.for %i = %c0_0 to %0 step %c1 iter_args(%total_1 = %cst) -> (f64) {
      %i_2 = arith.index_cast %i : index to i64
      %c0_3 = arith.constant 0 : index
      %dim_4 = memref.dim %v, %c0_3 : memref<?xf64>
      func.call @pydsl.check_index(%i, %dim_4) {pydsl.axis = 0 : i64, pydsl.call = "check_index"} : (index, index) -> ()
      %1 = memref.load %v[%i] : memref<?xf64>
      %cst_5 = arith.constant 2.000000e+00 : f64
      %2 = arith.mulf %1, %cst_5 : f64
      %total_6 = arith.addf %total_1, %2 : f64
      scf.yield %total_6 : f64
    } {pydsl.parallel}
    return %total : f64
  }
  func.func private @pydsl.check_index(%arg0: index, %arg1: index) attributes {no_inline} {
    %0 = arith.cmpi ult, %arg0, %arg1 : index
    cf.assert %0, "IndexError: index out of bounds"
    return
  }
}