module {
  func.func @collatz(%n: i64) -> i64 attributes {pydsl.disjoint} {
    %c0_i64 = arith.constant 0 : i64
    %0:2, %n_0, %steps = scf.while (%n_1 = %n, %steps_2 = %c0_i64) : (i64, i64) -> (i64, i64, i64, i64) {
      %c1_i64 = arith.constant 1 : i64
      %1 = arith.cmpi ne, %n_1, %c1_i64 : i64
      %true = arith.constant true
      %2 = arith.xori %1, %true : i1
      %n_3, %steps_4 = scf.if %1 -> (i64, i64) {
        %c2_i64 = arith.constant 2 : i64
        %true_5 = arith.constant true
        %c1_i64_6 = arith.constant 1 : i64
        %3 = arith.andi %n_1, %c1_i64 : i64
        %4 = arith.cmpi ne, %3, %c0_i64 : i64
        %result = scf.if %4 -> (i64) {
          %c3_i64 = arith.constant 3 : i64
          %5 = arith.muli %c3_i64, %n_1 {pydsl.checked} : i64
          %6 = arith.addi %5, %c1_i64 {pydsl.checked} : i64
          scf.yield %6 : i64
        } else {
          %c-9223372036854775808_i64 = arith.constant -9223372036854775808 : i64
          %5 = arith.cmpi eq, %n_1, %c-9223372036854775808_i64 : i64
          %c-1_i64 = arith.constant -1 : i64
          %false = arith.constant false
          %false_8 = arith.constant false
          %true_9 = arith.constant true
          %6 = arith.shrsi %n_1, %c1_i64 : i64
          scf.yield %6 : i64
        }
        %steps_7 = arith.addi %steps_2, %c1_i64 {pydsl.checked} : i64
        scf.yield %result, %steps_7 : i64, i64
      } else {
        %3 = ub.poison : i64
        scf.yield %3, %3 : i64, i64
      }
      scf.condition(%1) %n_3, %steps_4, %n_1, %steps_2 : i64, i64, i64, i64
    } do {
    ^bb0(%arg0: i64, %arg1: i64, %arg2: i64, %arg3: i64):
      scf.yield %arg0, %arg1 : i64, i64
    }
    return %steps : i64
  }
}