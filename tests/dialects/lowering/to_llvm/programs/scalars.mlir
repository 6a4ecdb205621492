func.func @integers(%a: i32, %b: i32) {
  %floor = arith.floordivsi %a, %b : i32
  %ceil = arith.ceildivsi %a, %b : i32
  %ceilu = arith.ceildivui %a, %b : i32
  %rem = arith.remsi %a, %b : i32
  %low, %high = arith.mulsi_extended %a, %b : i32
  %lowu, %highu = arith.mului_extended %a, %b : i32
  %sum, %carry = arith.addui_extended %a, %b : i32, i1
  %carried = arith.extui %carry : i1 to i32
  %most = arith.maxui %a, %b : i32
  %least = arith.minsi %a, %b : i32
  %zeros = math.ctlz %a : i32
  %trailing = math.cttz %a : i32
  %ones = math.ctpop %a : i32
  %size = math.absi %a : i32
  %power = math.ipowi %b, %a : i32
  %all = vector.from_elements %floor, %ceil, %ceilu, %rem, %low, %high, %highu, %sum, %carried,
      %most, %least, %zeros, %trailing, %ones, %size, %power : vector<16xi32>
  vector.print %all : vector<16xi32>
  return
}

func.func @floats(%x: f32, %y: f32) {
  %most = arith.maximumf %x, %y : f32
  %least = arith.minnumf %x, %y : f32
  %rest = arith.remf %x, %y : f32
  %even = math.roundeven %x : f32
  %away = math.round %x : f32
  %root = math.cbrt %x : f32
  %error = math.erf %x : f32
  %angle = math.atan2 %x, %y : f32
  %inverse = math.rsqrt %y : f32
  %three = arith.constant 3 : i32
  %cube = math.fpowi %x, %three : f32, i32
  %minus = arith.constant -5 : i32
  %fifth = math.fpowi %x, %minus : f32, i32
  %half = arith.truncf %y : f32 to f16
  %same = arith.extf %half : f16 to f32
  %all = vector.from_elements %most, %least, %rest, %even, %away, %root, %error, %angle, %inverse,
      %cube, %fifth, %same : vector<12xf32>
  vector.print %all : vector<12xf32>
  return
}

func.func @both(%z: complex<f64>, %n: index) -> (complex<f64>, index) {
  %w = complex.constant [1.0, -2.0] : complex<f64>
  %product = complex.mul %z, %w : complex<f64>
  return %product, %n : complex<f64>, index
}

func.func @choose(%n: i32) -> i32 {
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  cf.switch %n : i32, [default: ^done(%n : i32), 3: ^done(%one : i32), -7: ^twice]
^twice:
  %small = arith.cmpi slt, %n, %one : i32
  cf.cond_br %small, ^done(%two : i32), ^done(%one : i32)
^done(%answer: i32):
  return %answer : i32
}

func.func @main() {
  %seven = arith.constant 7 : i32
  %minus_seven = arith.constant -7 : i32
  %three = arith.constant 3 : i32
  %minus_one = arith.constant -1 : i32
  %zero = arith.constant 0 : i32
  call @integers(%seven, %three) : (i32, i32) -> ()
  call @integers(%minus_seven, %three) : (i32, i32) -> ()
  call @integers(%three, %minus_seven) : (i32, i32) -> ()
  call @integers(%minus_seven, %minus_one) : (i32, i32) -> ()
  call @integers(%zero, %minus_seven) : (i32, i32) -> ()

  %x = arith.constant -2.5 : f32
  %y = arith.constant 0.7 : f32
  call @floats(%x, %y) : (f32, f32) -> ()

  %z = complex.constant [3.0, 4.0] : complex<f64>
  %four = arith.constant 4 : index
  %product, %n = call @both(%z, %four) : (complex<f64>, index) -> (complex<f64>, index)
  %quotient = complex.div %z, %product : complex<f64>
  %grown = complex.exp %quotient : complex<f64>
  %length = complex.abs %grown : complex<f64>
  %imag = complex.im %grown : complex<f64>
  vector.print %length : f64
  vector.print %imag : f64
  vector.print %n : index

  %choose = func.constant @choose : (i32) -> i32
  %a = call_indirect %choose(%seven) : (i32) -> i32
  %b = call @choose(%three) : (i32) -> i32
  %c = call @choose(%minus_seven) : (i32) -> i32
  %chosen = vector.from_elements %a, %b, %c : vector<3xi32>
  vector.print %chosen : vector<3xi32>
  vector.print str "a \"quoted\" \\ caf\C3\A9\n"
  return
}
