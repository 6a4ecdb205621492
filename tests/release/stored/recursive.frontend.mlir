module {
  func.func @recursive(%n: i64) -> i64 {
    %c0_i64 = arith.constant 0 : i64
    %0 = arith.cmpi eq, %n, %c0_i64 : i64
    %result = scf.if %0 -> (i64) {
      %c1_i64 = arith.constant 1 : i64
      scf.yield %c1_i64 : i64
    } else {
      %c1_i64 = arith.constant 1 : i64
      %1 = arith.subi %n, %c1_i64 {pydsl.checked} : i64
      %2 = func.call @recursive(%1) : (i64) -> i64
      %c3_i64 = arith.constant 3 : i64
      %3 = arith.muli %2, %c3_i64 {pydsl.checked} : i64
      %4 = arith.addi %3, %n {pydsl.checked} : i64
      %c1000_i64 = arith.constant 1000 : i64
      %true = arith.constant true
      %c-9223372036854775808_i64 = arith.constant -9223372036854775808 : i64
      %5 = arith.cmpi eq, %4, %c-9223372036854775808_i64 : i64
      %c-1_i64 = arith.constant -1 : i64
      %false = arith.constant false
      %false_0 = arith.constant false
      %6 = arith.remsi %4, %c1000_i64 : i64
      %7 = arith.cmpi slt, %6, %c0_i64 : i64
      %8 = arith.addi %6, %c1000_i64 : i64
      %9 = arith.select %7, %8, %6 : i64
      scf.yield %9 : i64
    }
    return %result : i64
  }
}