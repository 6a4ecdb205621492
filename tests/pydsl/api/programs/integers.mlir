// Signed and unsigned division, shifts, wide products and bit counts.
func.func private @report(%a: i32, %b: i32) {
  %floor = arith.floordivsi %a, %b : i32
  %ceil = arith.ceildivsi %a, %b : i32
  %rest = arith.remsi %a, %b : i32
  %unsigned = arith.divui %a, %b : i32
  %low, %high = arith.mulsi_extended %a, %unsigned : i32
  %bits = math.ctpop %a : i32
  %zeros = math.ctlz %b : i32
  %shifted = arith.shrsi %a, %zeros : i32
  %all = vector.from_elements %floor, %ceil, %rest, %unsigned, %low, %high, %bits, %shifted : vector<8xi32>
  vector.print %all : vector<8xi32>
  return
}

func.func @main() {
  %a = arith.constant -1000003 : i32
  %b = arith.constant 70000 : i32
  call @report(%a, %b) : (i32, i32) -> ()
  call @report(%b, %a) : (i32, i32) -> ()
  return
}
