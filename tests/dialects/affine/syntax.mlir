#pair = affine_map<(d0)[s0] -> (d0 + 4, s0)>
#band = affine_set<(d0)[s0] : (d0 - 2 >= 0, s0 - d0 == 0)>

func.func @indexing(%i: index, %n: index) {
  %a = affine.apply affine_map<(d0)[s0] -> (d0 floordiv 4 + s0 mod 3)>(%i)[%n] {note}
  %b = affine.apply affine_map<() -> (7)>()
  %c = affine.min #pair(%i)[%n]
  %d = affine.max affine_map<()[s0] -> (s0, 0)>()[%n]
  %e:3 = affine.delinearize_index %i into (%n, 4) : index, index, index
  %f:2 = affine.delinearize_index %i into (2, %n) {note} : index, index
  %g = affine.delinearize_index %i into () : index
  %h = affine.linearize_index [%i, %n] by (8) : index
  %j = affine.linearize_index disjoint [%i, %n] by (%n, 8) : index
  return
}

func.func @loops(%n: index, %x: f32, %k: i32) {
  affine.for %i = -3 to %n step 2 {
    affine.for %j = max #pair(%i)[%n] to min #pair(%i)[%n] {
    } {note}
    affine.for %j = affine_map<(d0) -> (d0)>(%i) to affine_map<()[s0] -> (s0 * 2)>()[%n] {
      affine.yield
    }
    affine.if #band(%i)[%n] {
    }
    affine.if affine_set<() : ()>() {
    } else {
    } {note}
    %r:2 = affine.if #band(%i)[%n] -> (f32, i32) {
      affine.yield %x, %k : f32, i32
    } else {
      affine.yield %x, %k : f32, i32
    }
    affine.parallel (%p, %q) = (%i, max(0, %i - 1)) to (min(symbol(%n), %i + 8), symbol(%n)) step (1, 4) {
    }
  }
  %sum = affine.for %i = 0 to 4 iter_args(%s = %x) -> f32 {
    affine.yield %s : f32
  }
  %all:2 = affine.parallel (%p) = (0) to (%n) reduce ("addf", "ori") -> (f32, i32) {
    affine.yield %x, %k : f32, i32
  } {note}
  affine.parallel () = () to () {
  }
  return
}

func.func @access(%m: memref<?x8xf32>, %z: memref<f32>, %tag: memref<1xi32>, %n: index) {
  %zero = arith.constant 0 : index
  affine.for %i = 0 to 4 {
    %rows = memref.dim %m, %zero : memref<?x8xf32>
    %twice = arith.addi %n, %n : index
    %own = memref.alloc(%n) : memref<?xf32>
    %length = memref.dim %own, %zero : memref<?xf32>
    %parts:2 = affine.delinearize_index %i into (2, 2) : index, index
    %x = affine.load %m[symbol(%rows) - %i - 1, (%parts#1 + symbol(%twice)) mod 8] : memref<?x8xf32>
    affine.store %x, %own[symbol(%length) ceildiv 2] {note} : memref<?xf32>
    affine.store %x, %z[] : memref<f32>
    %v = affine.vector_load %m[%i, 0] : memref<?x8xf32>, vector<8xf32>
    affine.vector_store %v, %m[%i * 2, -%i + 3] : memref<?x8xf32>, vector<8xf32>
    affine.prefetch %m[%i + 1, %i], read, locality<2>, data : memref<?x8xf32>
    affine.dma_start %m[%i, 0], %own[%i + symbol(%n)], %tag[0], %n : memref<?x8xf32>, memref<?xf32>, memref<1xi32>
    affine.dma_start %m[%i, 0], %own[%i], %tag[%zero], %n, %n, %zero : memref<?x8xf32>, memref<?xf32>, memref<1xi32>
    affine.dma_wait %tag[0], %n : memref<1xi32>
  }
  return
}
