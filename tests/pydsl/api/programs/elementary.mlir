// Rounding and elementary functions on vectors.
func.func @main() {
  %x = arith.constant dense<[-2.5, 0.5, 1.5, 3.25]> : vector<4xf64>
  %even = math.roundeven %x : vector<4xf64>
  %away = math.round %x : vector<4xf64>
  %size = math.absf %x : vector<4xf64>
  %root = math.sqrt %size : vector<4xf64>
  %exp = math.exp %x : vector<4xf64>
  %log = math.log %size : vector<4xf64>
  %sin = math.sin %x : vector<4xf64>
  %fma = math.fma %root, %log, %sin : vector<4xf64>
  %signed = math.copysign %exp, %x : vector<4xf64>
  vector.print %even : vector<4xf64>
  vector.print %away : vector<4xf64>
  vector.print %fma : vector<4xf64>
  vector.print %signed : vector<4xf64>
  return
}
