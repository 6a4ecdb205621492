// RUN: pydsl opt %s --pydsl-fuse --canonicalize | mlir-opt | filecheck %s

!v = memref<?xf32>
!total = memref<f32>

// CHECK-LABEL: @stored_and_summed
// CHECK:         linalg.generic {{.*}} outs(%alloc, %arg1 :
// CHECK:           %[[E:.+]] = math.exp
// CHECK-NEXT:      %[[SUM:.+]] = arith.addf
// CHECK-NEXT:      linalg.yield %[[E]], %[[SUM]]
func.func @stored_and_summed(%a: !v, %sum: !total, %n: index) -> !v attributes {pydsl.disjoint} {
  %e = memref.alloc(%n) : !v
  linalg.map { math.exp } ins(%a : !v) outs(%e : !v)
  linalg.reduce { arith.addf } ins(%e : !v) outs(%sum : !total) dimensions = [0]
  return %e : !v
}

// CHECK-LABEL: @updated_twice
// CHECK-NEXT:    linalg.generic
// CHECK:           math.exp
// CHECK-NEXT:      math.sin
// CHECK-NOT:     linalg.generic
func.func @updated_twice(%a: !v) {
  linalg.map { math.exp } ins(%a : !v) outs(%a : !v)
  linalg.map { math.sin } ins(%a : !v) outs(%a : !v)
  return
}

// CHECK-LABEL: @an_argument_is_written_before_a_check
// CHECK-NEXT:    linalg.map
// CHECK-NEXT:    cf.assert
// CHECK-NEXT:    linalg.map
func.func @an_argument_is_written_before_a_check(%a: !v, %ok: i1) {
  linalg.map { math.exp } ins(%a : !v) outs(%a : !v)
  cf.assert %ok, "ValueError"
  linalg.map { math.sin } ins(%a : !v) outs(%a : !v)
  return
}

// CHECK-LABEL: @siblings
// CHECK:         linalg.generic
// CHECK:           arith.minimumf
// CHECK-NEXT:      arith.maximumf
// CHECK-COUNT-2: memref.load
func.func @siblings(%a: !v, %start: f32) -> (f32, f32) {
  %low = memref.alloc() : !total
  linalg.fill ins(%start : f32) outs(%low : !total)
  linalg.reduce { arith.minimumf } ins(%a : !v) outs(%low : !total) dimensions = [0]
  %x = memref.load %low[] : !total
  %high = memref.alloc() : !total
  linalg.fill ins(%start : f32) outs(%high : !total)
  linalg.reduce { arith.maximumf } ins(%a : !v) outs(%high : !total) dimensions = [0]
  %y = memref.load %high[] : !total
  return %x, %y : f32, f32
}

// CHECK-LABEL: @one_needs_the_other
// CHECK:         linalg.reduce { arith.minimumf }
// CHECK:         linalg.reduce { arith.maximumf }
func.func @one_needs_the_other(%a: !v, %start: f32) -> f32 {
  %low = memref.alloc() : !total
  linalg.fill ins(%start : f32) outs(%low : !total)
  linalg.reduce { arith.minimumf } ins(%a : !v) outs(%low : !total) dimensions = [0]
  %x = memref.load %low[] : !total
  %high = memref.alloc() : !total
  linalg.fill ins(%x : f32) outs(%high : !total)
  linalg.reduce { arith.maximumf } ins(%a : !v) outs(%high : !total) dimensions = [0]
  %y = memref.load %high[] : !total
  return %y : f32
}

// CHECK-LABEL: @repeated
// CHECK:         linalg.reduce
// CHECK-NEXT:    %[[SUM:.+]] = memref.load
// CHECK-NEXT:    return %[[SUM]], %[[SUM]]
func.func @repeated(%a: !v, %start: f32) -> (f32, f32) {
  %first = memref.alloc() : !total
  linalg.fill ins(%start : f32) outs(%first : !total)
  linalg.reduce { arith.addf } ins(%a : !v) outs(%first : !total) dimensions = [0]
  %x = memref.load %first[] : !total
  %second = memref.alloc() : !total
  linalg.fill ins(%start : f32) outs(%second : !total)
  linalg.reduce { arith.addf } ins(%a : !v) outs(%second : !total) dimensions = [0]
  %y = memref.load %second[] : !total
  return %x, %y : f32, f32
}

// CHECK-LABEL: @repeated_after_a_write
// CHECK:         linalg.reduce
// CHECK:         memref.store
// CHECK:         linalg.reduce
func.func @repeated_after_a_write(%a: !v, %start: f32, %i: index) -> (f32, f32) {
  %first = memref.alloc() : !total
  linalg.fill ins(%start : f32) outs(%first : !total)
  linalg.reduce { arith.addf } ins(%a : !v) outs(%first : !total) dimensions = [0]
  %x = memref.load %first[] : !total
  memref.store %start, %a[%i] : !v
  %second = memref.alloc() : !total
  linalg.fill ins(%start : f32) outs(%second : !total)
  linalg.reduce { arith.addf } ins(%a : !v) outs(%second : !total) dimensions = [0]
  %y = memref.load %second[] : !total
  return %x, %y : f32, f32
}

// CHECK-LABEL: @dead_fill_and_needless_copy
// CHECK-NEXT:    memref.load %arg0
// CHECK-NEXT:    return
func.func @dead_fill_and_needless_copy(%a: !v, %x: f32, %n: index) -> f32 {
  %unread = memref.alloc(%n) : !v
  linalg.fill ins(%x : f32) outs(%unread : !v)
  %copy = memref.alloc(%n) : !v
  linalg.copy ins(%a : !v) outs(%copy : !v)
  %y = memref.load %copy[%n] : !v
  return %y : f32
}
