// Moving lanes about, and reducing them.
func.func @main() {
  %a = arith.constant dense<[3, -1, 4, -15]> : vector<4xi32>
  %nine = arith.constant 9 : i32
  %b = vector.broadcast %nine : i32 to vector<4xi32>
  %mixed = vector.shuffle %a, %b [3, 4, 0, 0, 7, 1] : vector<4xi32>, vector<4xi32>
  %grid = vector.shape_cast %mixed : vector<6xi32> to vector<2x3xi32>
  %part = vector.extract_strided_slice %grid {offsets = [0, 1], sizes = [2, 2], strides = [1, 1]} : vector<2x3xi32> to vector<2x2xi32>
  %bytes = vector.bitcast %a : vector<4xi32> to vector<16xi8>
  %least = vector.reduction <minsi>, %a : vector<4xi32> into i32
  %product = vector.reduction <mul>, %mixed, %nine : vector<6xi32> into i32
  vector.print %part : vector<2x2xi32>
  vector.print %bytes : vector<16xi8>
  vector.print %least : i32
  vector.print %product : i32
  return
}
