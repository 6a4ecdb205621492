// A generic op with two results, which reads its own index.
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>

func.func @main() {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 0 : i32
  %a = arith.constant dense<[[3, 9, 9, 1], [-4, -7, -2, -3]]> : tensor<2x4xi32>
  %lowest = arith.constant dense<-100> : tensor<2xi32>
  %best, %where = linalg.generic {indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%a : tensor<2x4xi32>) outs(%lowest, %lowest : tensor<2xi32>, tensor<2xi32>) {
  ^bb0(%x: i32, %so_far: i32, %at: i32):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i32
    %better = arith.cmpi sgt, %x, %so_far : i32
    %value = arith.maxsi %x, %so_far : i32
    %place = arith.select %better, %here, %at : i32
    linalg.yield %value, %place : i32, i32
  } -> (tensor<2xi32>, tensor<2xi32>)
  %values = vector.transfer_read %best[%c0], %pad : tensor<2xi32>, vector<2xi32>
  %places = vector.transfer_read %where[%c0], %pad : tensor<2xi32>, vector<2xi32>
  vector.print %values : vector<2xi32>
  vector.print %places : vector<2xi32>
  return
}
