// RUN: pydsl opt %s --canonicalize | filecheck %s

// CHECK-LABEL: @integer_identities
// CHECK-NEXT:    %[[ZERO:.+]] = arith.constant 0
// CHECK-NEXT:    return %arg0, %[[ZERO]], %arg0, %arg1, %arg0
func.func @integer_identities(%x: i8, %y: i8) -> (i8, i8, i8, i8, i8) {
  %zero = arith.constant 0 : i8
  %least = arith.constant -128 : i8
  %0 = arith.addi %zero, %x : i8
  %1 = arith.subi %x, %x : i8
  %sum = arith.addi %x, %y : i8
  %2 = arith.subi %sum, %y : i8
  %either = arith.ori %x, %y : i8
  %3 = arith.andi %either, %y : i8
  %4 = arith.maxsi %x, %least : i8
  return %0, %1, %2, %3, %4 : i8, i8, i8, i8, i8
}

// CHECK-LABEL: @no_constant_of_unknown_shape
// CHECK-NEXT:    arith.subi
func.func @no_constant_of_unknown_shape(%x: tensor<?xi8>) -> tensor<?xi8> {
  %0 = arith.subi %x, %x : tensor<?xi8>
  return %0 : tensor<?xi8>
}

// CHECK-LABEL: @offsets_merge
// CHECK:         arith.subi %c-7_i8, %arg0 overflow<nsw> : i8
// CHECK-NEXT:    return
func.func @offsets_merge(%x: i8) -> i8 {
  %three = arith.constant 3 : i8
  %ten = arith.constant 10 : i8
  %0 = arith.addi %x, %ten overflow<nsw, nuw> : i8
  %1 = arith.subi %three, %0 overflow<nsw, nuw> : i8
  return %1 : i8
}

// CHECK-LABEL: @wrapped_offset_loses_its_promise
// CHECK:         arith.addi %arg0, %c-56_i8 : i8
func.func @wrapped_offset_loses_its_promise(%x: i8) -> i8 {
  %hundred = arith.constant 100 : i8
  %0 = arith.addi %x, %hundred overflow<nsw> : i8
  %1 = arith.addi %0, %hundred overflow<nsw> : i8
  return %1 : i8
}

// CHECK-LABEL: @only_negative_zero_adds_nothing
// CHECK:         %[[SUM:.+]] = arith.addf
// CHECK-NEXT:    %[[PRODUCT:.+]] = arith.mulf
// CHECK-NEXT:    %[[DIFFERENCE:.+]] = arith.subf %arg0, %arg0
// CHECK-NEXT:    return %arg0, %[[SUM]], %[[PRODUCT]], %[[DIFFERENCE]]
func.func @only_negative_zero_adds_nothing(%x: f32) -> (f32, f32, f32, f32) {
  %negative = arith.constant -0.0 : f32
  %positive = arith.constant 0.0 : f32
  %0 = arith.addf %x, %negative : f32
  %1 = arith.addf %x, %positive : f32
  %2 = arith.mulf %x, %positive : f32
  %3 = arith.subf %x, %x : f32
  return %0, %1, %2, %3 : f32, f32, f32, f32
}

// CHECK-LABEL: @floats_do_not_reassociate
// CHECK:         %[[ONCE:.+]] = arith.addf %arg0
// CHECK-NEXT:    arith.addf %[[ONCE]]
func.func @floats_do_not_reassociate(%x: f32) -> f32 {
  %one = arith.constant 1.0 : f32
  %0 = arith.addf %x, %one : f32
  %1 = arith.addf %0, %one : f32
  return %1 : f32
}

// CHECK-LABEL: @round_trips
// CHECK-NEXT:    %[[NARROW:.+]] = arith.index_cast %arg1 : index to i32
// CHECK-NEXT:    %[[WIDE:.+]] = arith.index_cast %[[NARROW]]
// CHECK-NEXT:    return %arg0, %[[WIDE]]
func.func @round_trips(%x: i64, %i: index) -> (i64, index) {
  %0 = arith.index_cast %x : i64 to index
  %1 = arith.index_cast %0 : index to i64
  %2 = arith.index_cast %i : index to i32
  %3 = arith.index_cast %2 : i32 to index
  return %1, %3 : i64, index
}

// CHECK-LABEL: @negated_comparison_is_unordered
// CHECK-NEXT:    arith.cmpf uge, %arg0, %arg1
func.func @negated_comparison_is_unordered(%x: f32, %y: f32) -> i1 {
  %true = arith.constant true
  %0 = arith.cmpf olt, %x, %y : f32
  %1 = arith.xori %0, %true : i1
  return %1 : i1
}

// CHECK-LABEL: @boolean_through_an_integer
// CHECK-NEXT:    return %arg0
func.func @boolean_through_an_integer(%c: i1) -> i1 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %0 = arith.select %c, %one, %zero : i64
  %1 = arith.cmpi ne, %zero, %0 : i64
  return %1 : i1
}

// CHECK-LABEL: @select_shields_from_poison
// CHECK:         %[[BOTH:.+]] = arith.select %arg0, %arg1, %false
// CHECK-NEXT:    return %arg1, %[[BOTH]]
func.func @select_shields_from_poison(%c: i1, %x: i1) -> (i1, i1) {
  %poison = ub.poison : i1
  %false = arith.constant false
  %0 = arith.select %c, %poison, %x : i1
  %1 = arith.select %c, %x, %false : i1
  return %0, %1 : i1, i1
}

// CHECK-LABEL: @elements
// CHECK-NEXT:    arith.constant dense<[1, 4]>
// CHECK-NEXT:    return
func.func @elements() -> vector<2xi8> {
  %a = arith.constant dense<[1, 2]> : vector<2xi8>
  %two = arith.constant dense<2> : vector<2xi8>
  %mask = arith.cmpi slt, %a, %two : vector<2xi8>
  %twice = arith.muli %a, %two : vector<2xi8>
  %0 = arith.select %mask, %a, %twice : vector<2xi1>, vector<2xi8>
  return %0 : vector<2xi8>
}

// CHECK-LABEL: @complex_parts
// CHECK-NEXT:    return %arg0, %arg1
func.func @complex_parts(%z: complex<f32>, %x: f32) -> (complex<f32>, f32) {
  %re = complex.re %z : complex<f32>
  %im = complex.im %z : complex<f32>
  %0 = complex.create %re, %im : complex<f32>
  %pair = complex.create %re, %x : complex<f32>
  %1 = complex.im %pair : complex<f32>
  return %0, %1 : complex<f32>, f32
}
