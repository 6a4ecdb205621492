// RUN: pydsl opt %s --reconcile-unrealized-casts | filecheck %s

// CHECK-LABEL: @round_trip
// CHECK-SAME:    %[[N:\w+]]: index
// CHECK-NEXT:    return %[[N]]
func.func @round_trip(%n: index) -> index {
  %low, %high = builtin.unrealized_conversion_cast %n : index to i32, i32
  %whole = builtin.unrealized_conversion_cast %low, %high : i32, i32 to i64
  %back = builtin.unrealized_conversion_cast %whole : i64 to index
  return %back : index
}

// CHECK-LABEL: @one_way
// CHECK-NEXT:    unrealized_conversion_cast
func.func @one_way(%n: index) -> i64 {
  %wide = builtin.unrealized_conversion_cast %n : index to i64
  return %wide : i64
}
