module {
  func.func @row_view(%m: memref<?x?xf64>, %i: i64) -> memref<?xf64, strided<[1], offset: ?>> attributes {pydsl.disjoint} {
    %c0 = arith.constant 0 : index
    %dim = memref.dim %m, %c0 : memref<?x?xf64>
    %c1 = arith.constant 1 : index
    %dim_0 = memref.dim %m, %c1 : memref<?x?xf64>
    %0 = arith.index_cast %i : i64 to index
    %c0_1 = arith.constant 0 : index
    %1 = arith.cmpi slt, %0, %c0_1 : index
    %2 = arith.addi %0, %dim : index
    %3 = arith.select %1, %2, %0 : index
    %c0_2 = arith.constant 0 : index
    %dim_3 = memref.dim %m, %c0_2 : memref<?x?xf64>
    call @pydsl.check_index(%3, %dim_3) {pydsl.axis = 0 : i64, pydsl.call = "check_index"} : (index, index) -> ()
    %subview = memref.subview %m[%3, 0] [1, %dim_0] [1, 1] : memref<?x?xf64> to memref<?xf64, strided<[1], offset: ?>>
    return %subview : memref<?xf64, strided<[1], offset: ?>>
  }
  func.func private @pydsl.check_index(%arg0: index, %arg1: index) attributes {no_inline} {
    %0 = arith.cmpi ult, %arg0, %arg1 : index
    cf.assert %0, "IndexError: index out of bounds"
    return
  }
}