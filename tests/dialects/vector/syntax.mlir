// RUN: pydsl opt %s | pydsl opt | filecheck %s
// RUN: pydsl opt %s --mlir-print-op-generic | pydsl opt | filecheck %s

// CHECK-LABEL: @parts
// CHECK: vector.extract %{{.+}}[1, %{{.+}}] : f32 from vector<2x4xf32>
func.func @parts(%m: vector<2x4xf32>, %i: index, %s: vector<[4]xf32>, %z: vector<f32>) {
  %x = vector.extract %m[1, %i] : f32 from vector<2x4xf32>
  %only = vector.extract %z[] : f32 from vector<f32>
  %row = vector.extract %m[-1] : vector<4xf32> from vector<2x4xf32>
  %0 = vector.insert %row, %m[%i] : vector<4xf32> into vector<2x4xf32>
  %pair = vector.from_elements %x, %only : vector<2xf32>
  %1:2 = vector.to_elements %pair : vector<2xf32>
  %2 = vector.extract_strided_slice %m {offsets = [1], sizes = [1], strides = [1]} : vector<2x4xf32> to vector<1x4xf32>
  %3 = vector.insert_strided_slice %pair, %m {offsets = [1, 2], strides = [1]} : vector<2xf32> into vector<2x4xf32>
  %4 = vector.scalable.extract %s[2] : vector<2xf32> from vector<[4]xf32>
  %5 = vector.scalable.insert %pair, %s[4] : vector<2xf32> into vector<[4]xf32>
  return
}

// CHECK-LABEL: @shapes
// CHECK: vector.shuffle %{{.+}}, %{{.+}} [3, -1, 0] : vector<2x4xi16>, vector<2x4xi16>
func.func @shapes(%m: vector<2x4xi16>) {
  %0 = vector.broadcast %m : vector<2x4xi16> to vector<[3]x2x4xi16>
  %1 = vector.shuffle %m, %m [3, -1, 0] : vector<2x4xi16>, vector<2x4xi16>
  %2 = vector.interleave %m, %m : vector<2x4xi16> -> vector<2x8xi16>
  %3, %4 = vector.deinterleave %m : vector<2x4xi16> -> vector<2x2xi16>
  %5 = vector.transpose %0, [1, 2, 0] : vector<[3]x2x4xi16> to vector<2x4x[3]xi16>
  %6 = vector.shape_cast %m : vector<2x4xi16> to vector<8xi16>
  %7 = vector.bitcast %m : vector<2x4xi16> to vector<2x1xf64>
  %8 = vector.step : vector<[2]xindex>
  %9 = vector.vscale
  return
}

// CHECK-LABEL: @memory
// CHECK: vector.load %{{.+}}[%{{.+}}] {alignment = 16 : i64, nontemporal = true}
func.func @memory(%a: memref<8xf32>, %t: tensor<8xf32>, %i: index, %m: vector<4xi1>, %at: vector<4xi32>) {
  %v = vector.load %a[%i] {alignment = 16, nontemporal = true} : memref<8xf32>, vector<4xf32>
  vector.store %v, %a[%i] : memref<8xf32>, vector<4xf32>
  %0 = vector.maskedload %a[%i], %m, %v : memref<8xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.maskedstore %a[%i], %m, %v : memref<8xf32>, vector<4xi1>, vector<4xf32>
  %1 = vector.expandload %a[%i], %m, %v : memref<8xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.compressstore %a[%i], %m, %v : memref<8xf32>, vector<4xi1>, vector<4xf32>
  %2 = vector.gather %t[%i] [%at], %m, %v : tensor<8xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.scatter %a[%i] [%at], %m, %v : memref<8xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
  %3 = vector.scatter %t[%i] [%at], %m, %v : tensor<8xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> -> tensor<8xf32>
  %4 = vector.type_cast %a : memref<8xf32> to memref<vector<8xf32>>
  vector.print %v : vector<4xf32> punctuation <comma>
  vector.print str "done\n"
  vector.print
  return
}

// CHECK-LABEL: @transfers
// CHECK: vector.transfer_read %{{.+}}[%{{.+}}, %{{.+}}], %{{[^ ]+}} : memref<?x?xf32>, vector<3xf32>
func.func @transfers(%a: memref<?x?xf32>, %t: tensor<?x?xf32>, %i: index, %x: f32, %m: vector<3x2xi1>) {
  %0 = vector.transfer_read %a[%i, %i], %x {in_bounds = [false], permutation_map = affine_map<(i, j) -> (j)>} : memref<?x?xf32>, vector<3xf32>
  %1 = vector.transfer_read %t[%i, %i], %x, %m {in_bounds = [true, true, false], permutation_map = affine_map<(i, j) -> (j, 0, i)>} : tensor<?x?xf32>, vector<2x5x3xf32>
  vector.transfer_write %0, %a[%i, %i] {permutation_map = affine_map<(i, j) -> (i)>} : vector<3xf32>, memref<?x?xf32>
  %2 = vector.transfer_write %0, %t[%i, %i] {in_bounds = [true]} : vector<3xf32>, tensor<?x?xf32>
  return
}

// CHECK-LABEL: @arithmetic
// CHECK: vector.contract {indexing_maps = [{{.+}}], iterator_types = ["parallel", "reduction"], kind = #vector.kind<add>}
func.func @arithmetic(%m: vector<2x2xf32>, %v: vector<2xf32>, %x: f32) {
  %0 = vector.fma %v, %v, %v : vector<2xf32>
  %1 = vector.reduction <mul>, %v, %x fastmath<reassoc> : vector<2xf32> into f32
  %2 = vector.multi_reduction <maximumf>, %m, %v [0] : vector<2x2xf32> to vector<2xf32>
  %3, %4 = vector.scan <add>, %m, %v {inclusive = true, reduction_dim = 1} : vector<2x2xf32>, vector<2xf32>
  %5 = vector.outerproduct %v, %v, %m : vector<2xf32>, vector<2xf32>
  %6 = vector.outerproduct %v, %x : vector<2xf32>, f32
  %7 = vector.contract {
    indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>],
    iterator_types = ["parallel", "reduction"]
  } %m, %v, %v : vector<2x2xf32>, vector<2xf32> into vector<2xf32>
  return
}

// CHECK-LABEL: @masks
// CHECK: vector.mask %{{.+}} { vector.reduction <add>, %{{.+}} : vector<4xf32> into f32 } : vector<4xi1> -> f32
func.func @masks(%a: memref<?xf32>, %v: vector<4xf32>, %n: index) {
  %m = vector.create_mask %n : vector<4xi1>
  %0 = vector.constant_mask [1, 2] : vector<2x3xi1>
  %x = vector.mask %m { vector.reduction <add>, %v : vector<4xf32> into f32 } : vector<4xi1> -> f32
  %1 = vector.mask %m, %v { vector.transfer_read %a[%n], %x : memref<?xf32>, vector<4xf32> } : vector<4xi1> -> vector<4xf32>
  vector.mask %m { vector.transfer_write %v, %a[%n] : vector<4xf32>, memref<?xf32> } {tag} : vector<4xi1>
  vector.mask %m { } : vector<4xi1>
  return
}
