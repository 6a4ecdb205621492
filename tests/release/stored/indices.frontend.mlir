module {
  func.func @indices(%m: memref<?x?xf64>, %i: i64, %j: i64) -> f64 attributes {pydsl.disjoint} {
    %c0 = arith.constant 0 : index
    %dim = memref.dim %m, %c0 : memref<?x?xf64>
    %c1 = arith.constant 1 : index
    %dim_0 = memref.dim %m, %c1 : memref<?x?xf64>
    %0 = arith.index_cast %i : i64 to index
    %c0_1 = arith.constant 0 : index
    %1 = arith.cmpi slt, %0, %c0_1 : index
    %2 = arith.addi %0, %dim : index
    %3 = arith.select %1, %2, %0 : index
    %4 = arith.index_cast %j : i64 to index
    %5 = arith.cmpi slt, %4, %c0_1 : index
    %6 = arith.addi %4, %dim_0 : index
    %7 = arith.select %5, %6, %4 : index
    %8 = memref.load %m[%3, %7] {pydsl.checked} : memref<?x?xf64>
    %cst = arith.constant 5.000000e-01 : f64
    %9 = arith.addf %8, %cst : f64
    memref.store %9, %m[%3, %7] {pydsl.checked} : memref<?x?xf64>
    %c4_i64 = arith.constant 4 : i64
    %c0_i64 = arith.constant 0 : i64
    %true = arith.constant true
    %c-9223372036854775808_i64 = arith.constant -9223372036854775808 : i64
    %10 = arith.cmpi eq, %j, %c-9223372036854775808_i64 : i64
    %c-1_i64 = arith.constant -1 : i64
    %false = arith.constant false
    %false_2 = arith.constant false
    %true_3 = arith.constant true
    %c2_i64 = arith.constant 2 : i64
    %11 = arith.shrsi %j, %c2_i64 : i64
    %12 = arith.index_cast %11 : i64 to index
    %13 = arith.cmpi slt, %12, %c0_1 : index
    %14 = arith.addi %12, %dim : index
    %15 = arith.select %13, %14, %12 : index
    %16 = memref.load %m[%15, %7] {pydsl.checked} : memref<?x?xf64>
    return %16 : f64
  }
}