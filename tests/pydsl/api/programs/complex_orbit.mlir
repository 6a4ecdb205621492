// Iterates z * z + c until it escapes.
func.func @main() {
  %c = complex.constant [0.3, 0.6] : complex<f64>
  %limit = arith.constant 2.0 : f64
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %last, %steps = scf.while (%z = %c, %n = %zero) : (complex<f64>, i32) -> (complex<f64>, i32) {
    %size = complex.abs %z : complex<f64>
    %inside = arith.cmpf olt, %size, %limit : f64
    scf.condition(%inside) %z, %n : complex<f64>, i32
  } do {
  ^bb0(%z: complex<f64>, %n: i32):
    %square = complex.mul %z, %z : complex<f64>
    %next = complex.add %square, %c : complex<f64>
    %m = arith.addi %n, %one : i32
    scf.yield %next, %m : complex<f64>, i32
  }
  %ratio = complex.div %last, %c : complex<f64>
  %re = complex.re %ratio : complex<f64>
  %im = complex.im %ratio : complex<f64>
  vector.print %steps : i32
  vector.print %re : f64
  vector.print %im : f64
  return
}
