memref.global "private" @numbers : memref<3x4xf32> =
    dense<[[0.0, 1.0, 2.0, 3.0], [4.0, 5.0, 6.0, 7.0], [8.0, 9.0, 10.0, 11.0]]>

func.func @lanes(%one: index) {
  %grid = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : vector<2x3xi32>
  %turned = vector.transpose %grid, [1, 0] : vector<2x3xi32> to vector<3x2xi32>
  vector.print %turned : vector<3x2xi32>
  %row = vector.extract %grid[1] : vector<3xi32> from vector<2x3xi32>
  %item = vector.extract %row[%one] : i32 from vector<3xi32>
  %rows = vector.broadcast %row : vector<3xi32> to vector<2x3xi32>
  %sum = arith.addi %grid, %rows : vector<2x3xi32>
  %changed = vector.insert %item, %sum[0, 2] : i32 into vector<2x3xi32>
  %replaced = vector.insert %row, %changed[1] : vector<3xi32> into vector<2x3xi32>
  vector.print %replaced : vector<2x3xi32>
  %column = vector.extract_strided_slice %grid {offsets = [0, 1], sizes = [2, 1], strides = [1, 1]}
      : vector<2x3xi32> to vector<2x1xi32>
  %stretched = vector.broadcast %column : vector<2x1xi32> to vector<2x3xi32>
  %pair = vector.shape_cast %column : vector<2x1xi32> to vector<2xi32>
  %patched = vector.insert_strided_slice %pair, %stretched {offsets = [1, 1], strides = [1]}
      : vector<2xi32> into vector<2x3xi32>
  vector.print %patched : vector<2x3xi32>
  %picked = vector.shuffle %pair, %row [4, 0, 2, 1] : vector<2xi32>, vector<3xi32>
  %woven = vector.interleave %picked, %picked : vector<4xi32> -> vector<8xi32>
  vector.print %woven : vector<8xi32>
  %evens, %odds = vector.deinterleave %picked : vector<4xi32> -> vector<2xi32>
  %halves = vector.bitcast %odds : vector<2xi32> to vector<4xi16>
  vector.print %halves : vector<4xi16>
  %steps = vector.step : vector<4xindex>
  vector.print %steps : vector<4xindex>
  %corner = vector.constant_mask [1, 2] : vector<2x3xi1>
  %chosen = arith.select %corner, %grid, %sum : vector<2x3xi1>, vector<2x3xi32>
  vector.print %chosen : vector<2x3xi32>

  %add = vector.reduction <add>, %picked, %item : vector<4xi32> into i32
  %mul = vector.reduction <mul>, %picked : vector<4xi32> into i32
  %xor = vector.reduction <xor>, %picked : vector<4xi32> into i32
  %min = vector.reduction <minsi>, %picked, %item : vector<4xi32> into i32
  %max = vector.reduction <maxui>, %picked : vector<4xi32> into i32
  %totals = vector.from_elements %add, %mul, %xor, %min, %max : vector<5xi32>
  vector.print %totals : vector<5xi32>
  return
}

func.func @memory(%zero: index, %one: index, %three: index) {
  %m = memref.get_global @numbers : memref<3x4xf32>
  %block = vector.load %m[%one, %one] : memref<3x4xf32>, vector<3xf32>
  vector.print %block : vector<3xf32>
  %rest = arith.constant dense<-1.0> : vector<4xf32>
  %mask = vector.create_mask %three : vector<4xi1>
  %some = vector.maskedload %m[%one, %one], %mask, %rest
      : memref<3x4xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  %fused = vector.fma %some, %some, %rest : vector<4xf32>
  %logs = math.log1p %fused : vector<4xf32>
  vector.print %logs : vector<4xf32>
  %sum = vector.reduction <add>, %some : vector<4xf32> into f32
  %most = vector.reduction <maximumf>, %some, %sum : vector<4xf32> into f32
  vector.print %most : f32
  vector.maskedstore %m[%zero, %zero], %mask, %fused : memref<3x4xf32>, vector<4xi1>, vector<4xf32>

  %flat = memref.collapse_shape %m [[0, 1]] : memref<3x4xf32> into memref<12xf32>
  %places = arith.constant dense<[9, 2, 5, 1000000]> : vector<4xi32>
  %gathered = vector.gather %flat[%one][%places], %mask, %rest
      : memref<12xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.scatter %flat[%zero][%places], %mask, %gathered
      : memref<12xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
  %odd = arith.constant dense<[false, true, false, true]> : vector<4xi1>
  %spread = vector.expandload %flat[%three], %odd, %rest
      : memref<12xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.compressstore %flat[%zero], %odd, %spread : memref<12xf32>, vector<4xi1>, vector<4xf32>
  %all = vector.load %flat[%zero] : memref<12xf32>, vector<12xf32>
  vector.print %all : vector<12xf32>
  return
}

func.func @main() {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %three = arith.constant 3 : index
  call @lanes(%one) : (index) -> ()
  call @memory(%zero, %one, %three) : (index, index, index) -> ()
  return
}
