// Masked loads and stores, and a gather.
memref.global "private" @numbers : memref<6xi32> = dense<[10, 11, 12, 13, 14, 15]>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %numbers = memref.get_global @numbers : memref<6xi32>
  %other = arith.constant dense<-1> : vector<4xi32>
  %mask = vector.create_mask %c3 : vector<4xi1>
  %tail = vector.maskedload %numbers[%c3], %mask, %other : memref<6xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
  %doubled = arith.addi %tail, %tail : vector<4xi32>
  vector.maskedstore %numbers[%c0], %mask, %doubled : memref<6xi32>, vector<4xi1>, vector<4xi32>
  %offsets = arith.constant dense<[5, 0, 3, 99]> : vector<4xi32>
  %picked = vector.gather %numbers[%c0] [%offsets], %mask, %other : memref<6xi32>, vector<4xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
  vector.print %tail : vector<4xi32>
  vector.print %picked : vector<4xi32>
  return
}
