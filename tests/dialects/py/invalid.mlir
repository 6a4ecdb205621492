// RUN: pydsl opt %s --split-input-file --verify-diagnostics --convert-upstream-to-py

func.func @types(%x: i64) {
  // expected-error @+1 {{has 1 values, but the names of 2 types}}
  py.print "{0}" (%x : i64) as ["int", "int"]
  return
}

// -----

func.func @argument(%ok: i1) {
  // expected-error @+1 {{numbers none of its values}}
  py.raise_unless %ok, "ValueError" [0]
  return
}

// -----

func.func @axis(%a: memref<?xf32>, %n: index) {
  // expected-error @+1 {{requires increasing axes}}
  %wide = py.broadcast %a along [1] to (%n) : memref<?xf32> to memref<?xf32, strided<[?]>>
  return
}

// -----

func.func @stride(%a: memref<?xf32>, %n: index) {
  // expected-error @+1 {{expected result type memref<?xf32, strided<[?]>>}}
  %wide = py.broadcast %a along [0] to (%n) : memref<?xf32> to memref<?xf32>
  return
}

// -----

func.func private @pydsl.poll()
func.func @stand_in() {
  // expected-error @+1 {{stands for no op that takes these operands}}
  call @pydsl.poll() {pydsl.call = "poll"} : () -> ()
  return
}
