#tiled = affine_map<(d0)[s0] -> (d0 + s0)>

memref.global "private" constant @table : memref<2x2xi32> = dense<[[1, 2], [3, 4]]> {alignment = 16 : i64}
memref.global @scratch : memref<4xf32> = uninitialized
memref.global "private" @"outside world" : memref<f64, 1>
memref.global "public" @empty : memref<0xi8> = dense<>

func.func @storage(%n: index, %flat: memref<?xf32>) -> index {
  %a = memref.alloc(%n) {alignment = 64} : memref<?x4xf32>
  %b = memref.alloc()[%n] : memref<8xf32, #tiled, 1>
  %c = memref.alloca(%n)[%n, %n] : memref<?x2xi1, strided<[?, 1], offset: ?>>
  %d = memref.realloc %flat(%n) {alignment = 8} : memref<?xf32> to memref<?xf32>
  %e = memref.realloc %d : memref<?xf32> to memref<4xf32>
  memref.dealloc %a : memref<?x4xf32>
  %g = memref.get_global @table : memref<2x2xi32>
  memref.alloca_scope {
    %s = memref.alloca() : memref<f32>
  }
  %r = memref.alloca_scope -> index {
    memref.alloca_scope.return %n : index
  } {note}
  return %r : index
}

func.func @access(%m: memref<4x?xf32>, %tag: memref<1xi32>, %i: index, %k: i32) {
  %x = memref.load %m[%i, %i] {nontemporal = true, alignment = 4} : memref<4x?xf32>
  memref.store %x, %m[%i, %i] : memref<4x?xf32>
  memref.copy %m, %m : memref<4x?xf32> to memref<4x?xf32>
  memref.prefetch %m[%i, %i], write, locality<1>, instr : memref<4x?xf32>
  memref.prefetch %m[%i, %i], read, locality<3>, data : memref<4x?xf32>
  %old = memref.atomic_rmw "maximumf" %x, %m[%i, %i] : (f32, memref<4x?xf32>) -> f32
  %was = memref.atomic_rmw xori %k, %tag[%i] : (i32, memref<1xi32>) -> i32
  %y = memref.generic_atomic_rmw %m[%i, %i] : memref<4x?xf32> {
  ^bb0(%current: f32):
    memref.atomic_yield %x : f32
  } {note}
  memref.dma_start %m[%i, %i], %m[%i, %i], %i, %tag[%i] : memref<4x?xf32>, memref<4x?xf32>, memref<1xi32>
  memref.dma_start %m[%i, %i], %m[%i, %i], %i, %tag[%i], %i, %i : memref<4x?xf32>, memref<4x?xf32>, memref<1xi32>
  memref.dma_wait %tag[%i], %i : memref<1xi32>
  return
}

func.func @views(%m: memref<8x1x16xf32>, %bytes: memref<256xi8>, %shape: memref<2xi32>, %i: index, %z: memref<f32>) {
  %any = memref.cast %m : memref<8x1x16xf32> to memref<*xf32>
  %far = memref.memory_space_cast %any : memref<*xf32> to memref<*xf32, 2>
  %row = memref.subview %m[%i, 0, 2][1, 1, %i][1, 1, 2] : memref<8x1x16xf32> to memref<?xf32, strided<[2], offset: ?>>
  %back = memref.subview %m[7, 0, 0][8, 1, 1][-1, 1, 1] : memref<8x1x16xf32> to memref<8x1xf32, strided<[-16, 1], offset: 112>>
  %mapped = memref.subview %m[1, 0, 0][2, 1, 4][1, 1, 1] : memref<8x1x16xf32> to memref<2x4xf32, affine_map<(d0, d1) -> (d0 * 16 + d1 + 16)>>
  %point = memref.subview %z[][][] : memref<f32> to memref<f32>
  %again = memref.reinterpret_cast %any to offset: [%i], sizes: [4, %i], strides: [%i, 1] : memref<*xf32> to memref<4x?xf32, strided<[?, 1], offset: ?>>
  %t = memref.transpose %m (i, j, k) -> (k, i, j) : memref<8x1x16xf32> to memref<16x8x1xf32, strided<[1, 16, 16]>>
  %split = memref.expand_shape %row [[0, 1]] output_shape [%i, 2] : memref<?xf32, strided<[2], offset: ?>> into memref<?x2xf32, strided<[4, 2], offset: ?>>
  %units = memref.expand_shape %z [] output_shape [1, 1] : memref<f32> into memref<1x1xf32>
  %merged = memref.collapse_shape %t [[0], [1, 2]] : memref<16x8x1xf32, strided<[1, 16, 16]>> into memref<16x8xf32, strided<[1, 16]>>
  %shaped = memref.reshape %m(%shape) : (memref<8x1x16xf32>, memref<2xi32>) -> memref<?x?xf32>
  %typed = memref.view %bytes[%i][%i] : memref<256xi8> to memref<?x4xf64>
  %aligned = memref.assume_alignment %m, 32 : memref<8x1x16xf32>
  %apart:2 = memref.distinct_objects %m, %z : memref<8x1x16xf32>, memref<f32>
  %extent = memref.dim {note} %any, %i : memref<*xf32>
  %rank = memref.rank %any : memref<*xf32>
  %address = memref.extract_aligned_pointer_as_index %m : memref<8x1x16xf32> -> index
  %p:6 = memref.extract_strided_metadata %shaped : memref<?x?xf32> -> memref<f32>, index, index, index, index, index
  %q:4 = memref.extract_strided_metadata %bytes : memref<256xi8> -> memref<i8>, index, index, index
  %r:2 = memref.extract_strided_metadata %z : memref<f32> -> memref<f32>, index
  return
}
