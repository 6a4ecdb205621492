// RUN: pydsl opt %s --convert-complex-to-standard | filecheck %s
// RUN: pydsl opt %s --convert-complex-to-standard | mlir-opt --convert-to-llvm

// CHECK: func.func private @cexp(f64, f64) -> (f64, f64)

// CHECK-LABEL: @product
// CHECK-COUNT-4: arith.mulf
// CHECK-NOT:     complex.mul
func.func @product(%a: complex<f32>, %b: complex<f32>) -> complex<f32> {
  %c = complex.mul %a, %b : complex<f32>
  return %c : complex<f32>
}

// CHECK-LABEL: @single_goes_through_double
// CHECK-COUNT-2: arith.extf
// CHECK-NEXT:    call @cexp
// CHECK-COUNT-2: arith.truncf
func.func @single_goes_through_double(%z: complex<f32>) -> complex<f32> {
  %w = complex.exp %z : complex<f32>
  return %w : complex<f32>
}

// CHECK-LABEL: @whole_power
// CHECK-NOT:     @cpow
func.func @whole_power(%z: complex<f64>) -> complex<f64> {
  %three = complex.constant [3.0, 0.0] : complex<f64>
  %w = complex.pow %z, %three : complex<f64>
  return %w : complex<f64>
}
