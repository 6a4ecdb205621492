// Recursion, several results, a function value and a switch.
func.func private @euclid(%a: i64, %b: i64) -> (i64, index) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : index
  %done = arith.cmpi eq, %b, %zero : i64
  %answer:2 = scf.if %done -> (i64, index) {
    scf.yield %a, %one : i64, index
  } else {
    %rest = arith.remui %a, %b : i64
    %divisor, %depth = func.call @euclid(%b, %rest) : (i64, i64) -> (i64, index)
    %deeper = arith.addi %depth, %one : index
    scf.yield %divisor, %deeper : i64, index
  }
  return %answer#0, %answer#1 : i64, index
}

func.func @main() {
  %a = arith.constant 1071 : i64
  %b = arith.constant 462 : i64
  %f = constant @euclid : (i64, i64) -> (i64, index)
  %divisor, %depth = call_indirect %f(%a, %b) : (i64, i64) -> (i64, index)
  %chosen = scf.index_switch %depth -> i64
  case 4 {
    scf.yield %divisor : i64
  }
  default {
    scf.yield %a : i64
  }
  vector.print %chosen : i64
  return
}
