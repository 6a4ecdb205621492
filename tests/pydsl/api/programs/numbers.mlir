// How vector.print shows each kind of number.
func.func @main() {
  %flags = arith.constant dense<[true, false]> : vector<2xi1>
  %bytes = arith.constant dense<[-128, 127]> : vector<2xi8>
  %floats = arith.constant dense<[0x7FF0000000000000, 0xFFF0000000000000, 0x7FF8000000000000, -0.0, 1.0e-5, 123456789.0]> : vector<6xf64>
  %index = arith.constant -1 : index
  %z = complex.constant [3.0, -4.0] : complex<f64>
  %length = complex.abs %z : complex<f64>
  %root = math.sqrt %length : f64
  vector.print %flags : vector<2xi1>
  vector.print %bytes : vector<2xi8>
  vector.print %floats : vector<6xf64>
  vector.print %index : index
  vector.print str "100% {text}\n"
  vector.print %root : f64 punctuation <comma>
  vector.print %length : f64
  return
}
