module {
  func.func @arithmetic(%a: i64, %b: i64, %c: i64) -> (i64, i64, i64, i64) {
    %c0_i64 = arith.constant 0 : i64
    %c-9223372036854775808_i64 = arith.constant -9223372036854775808 : i64
    %c-1_i64 = arith.constant -1 : i64
    %true = arith.constant true
    %0 = arith.addi %a, %b : i64
    %1 = arith.subi %a, %b : i64
    %2 = arith.muli %b, %c : i64
    %3 = arith.cmpi ne, %b, %c0_i64 : i64
    cf.assert %3, "ZeroDivisionError: integer division or modulo by zero"
    %4 = arith.cmpi eq, %a, %c-9223372036854775808_i64 : i64
    %5 = arith.cmpi eq, %b, %c-1_i64 : i64
    %6 = arith.andi %4, %5 : i1
    %7 = arith.xori %6, %true : i1
    cf.assert %7, "OverflowError: int too large for 64 bits"
    %8 = arith.floordivsi %a, %b : i64
    return %0, %1, %2, %8 : i64, i64, i64, i64
  }
}
