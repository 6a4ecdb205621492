module {
  func.func @arithmetic(%a: i64, %b: i64, %c: i64) -> (i64, i64, i64, i64) attributes {pydsl.disjoint} {
    call @pydsl.check_add(%a, %b) {pydsl.call = "check_add"} : (i64, i64) -> ()
    %0 = arith.addi %a, %b : i64
    call @pydsl.check_sub(%a, %b) {pydsl.call = "check_sub"} : (i64, i64) -> ()
    %1 = arith.subi %a, %b : i64
    call @pydsl.check_mul(%b, %c) {pydsl.call = "check_mul"} : (i64, i64) -> ()
    %2 = arith.muli %b, %c : i64
    %c0_i64 = arith.constant 0 : i64
    %3 = arith.cmpi ne, %b, %c0_i64 : i64
    cf.assert %3, "ZeroDivisionError: integer division or modulo by zero"
    %c-9223372036854775808_i64 = arith.constant -9223372036854775808 : i64
    %4 = arith.cmpi eq, %a, %c-9223372036854775808_i64 : i64
    %c-1_i64 = arith.constant -1 : i64
    %5 = arith.cmpi eq, %b, %c-1_i64 : i64
    %6 = arith.andi %4, %5 : i1
    %true = arith.constant true
    %7 = arith.xori %6, %true : i1
    cf.assert %7, "OverflowError: int too large for 64 bits"
    %8 = arith.floordivsi %a, %b : i64
    return %0, %1, %2, %8 : i64, i64, i64, i64
  }
  func.func private @pydsl.check_add(%arg0: i64, %arg1: i64) attributes {no_inline} {
    %0 = arith.extsi %arg0 : i64 to i128
    %1 = arith.extsi %arg1 : i64 to i128
    %2 = arith.addi %0, %1 : i128
    %3 = arith.addi %arg0, %arg1 : i64
    %4 = arith.extsi %3 : i64 to i128
    %5 = arith.cmpi eq, %2, %4 : i128
    cf.assert %5, "OverflowError: int too large"
    return
  }
  func.func private @pydsl.check_sub(%arg0: i64, %arg1: i64) attributes {no_inline} {
    %0 = arith.extsi %arg0 : i64 to i128
    %1 = arith.extsi %arg1 : i64 to i128
    %2 = arith.subi %0, %1 : i128
    %3 = arith.subi %arg0, %arg1 : i64
    %4 = arith.extsi %3 : i64 to i128
    %5 = arith.cmpi eq, %2, %4 : i128
    cf.assert %5, "OverflowError: int too large"
    return
  }
  func.func private @pydsl.check_mul(%arg0: i64, %arg1: i64) attributes {no_inline} {
    %0 = arith.extsi %arg0 : i64 to i128
    %1 = arith.extsi %arg1 : i64 to i128
    %2 = arith.muli %0, %1 : i128
    %3 = arith.muli %arg0, %arg1 : i64
    %4 = arith.extsi %3 : i64 to i128
    %5 = arith.cmpi eq, %2, %4 : i128
    cf.assert %5, "OverflowError: int too large"
    return
  }
}