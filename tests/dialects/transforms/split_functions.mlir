// RUN: pydsl opt %s --pass-pipeline=pydsl-split-functions{size=2} | mlir-opt | filecheck %s

// CHECK-LABEL: func.func @long
// CHECK-SAME:    (%[[X:.+]]: f64)
// CHECK:         %[[A:.+]]:2 = call @long.part0(%[[X]])
// CHECK-NEXT:    %[[B:.+]] = call @long.part1(%[[A]]#1)
// CHECK-NEXT:    memref.alloca
// CHECK:       func.func private @long.part0
// CHECK-SAME:    no_inline
// CHECK-NEXT:    arith.constant 2.0
func.func @long(%x: f64) -> f64 {
  %two = arith.constant 2.0 : f64
  %a = arith.mulf %x, %two : f64
  %b = arith.addf %a, %a : f64
  %c = arith.negf %b : f64
  %d = arith.mulf %c, %c : f64
  %stack = memref.alloca() : memref<f64>
  memref.store %d, %stack[] : memref<f64>
  return %a : f64
}

// CHECK-LABEL: func.func @short
// CHECK-NEXT:    arith.negf
func.func @short(%x: f64) -> f64 {
  %a = arith.negf %x : f64
  return %a : f64
}
