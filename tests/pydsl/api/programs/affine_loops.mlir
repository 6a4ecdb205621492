// Triangular and tiled affine loops, a condition, and carried values.
func.func @main() {
  %zero = arith.constant 0 : index
  %sum = affine.for %i = 0 to 11 step 4 iter_args(%outer = %zero) -> index {
    %tile = affine.for %j = affine_map<(d) -> (d)>(%i) to min affine_map<(d) -> (d + 4, 11)>(%i) iter_args(%inner = %outer) -> index {
      %term = affine.if affine_set<(d) : (d mod 3 == 0)>(%j) -> index {
        %third = affine.apply affine_map<(d) -> ((d - 7) floordiv 2 + d ceildiv 4)>(%j)
        affine.yield %third : index
      } else {
        affine.yield %j : index
      }
      %next = arith.addi %inner, %term : index
      affine.yield %next : index
    }
    vector.print %tile : index
    affine.yield %tile : index
  }
  vector.print %sum : index
  return
}
