// A product of vectors, and the outer product of two of its slices.
func.func @main() {
  %a = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : vector<2x3xf32>
  %b = vector.transpose %a, [1, 0] : vector<2x3xf32> to vector<3x2xf32>
  %start = arith.constant dense<0.5> : vector<2x2xf32>
  %product = vector.contract {
      indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      %a, %b, %start : vector<2x3xf32>, vector<3x2xf32> into vector<2x2xf32>
  %first = vector.extract %product[0] : vector<2xf32> from vector<2x2xf32>
  %second = vector.extract %a[1] : vector<3xf32> from vector<2x3xf32>
  %outer = vector.outerproduct %first, %second : vector<2xf32>, vector<3xf32>
  vector.print %product : vector<2x2xf32>
  vector.print %outer : vector<2x3xf32>
  return
}
