// Unstructured control flow, recursion, indirect calls and explicit deallocation.
func.func private @collatz(%start: i64) -> i32 {
  %one = arith.constant 1 : i64
  %three = arith.constant 3 : i64
  %none = arith.constant 0 : i32
  %step = arith.constant 1 : i32
  cf.br ^test(%start, %none : i64, i32)
^test(%n: i64, %count: i32):
  %done = arith.cmpi eq, %n, %one : i64
  %more = arith.addi %count, %step : i32
  cf.cond_br %done, ^exit, ^choose
^choose:
  %parity = arith.andi %n, %one : i64
  %half = arith.shrui %n, %one : i64
  cf.switch %parity : i64, [default: ^odd, 0: ^test(%half, %more : i64, i32)]
^odd:
  %triple = arith.muli %n, %three : i64
  %next = arith.addi %triple, %one : i64
  cf.br ^test(%next, %more : i64, i32)
^exit:
  return %count : i32
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %start = arith.constant 27 : i64
  %f = func.constant @collatz : (i64) -> i32
  %steps = func.call_indirect %f(%start) : (i64) -> i32
  %first = memref.alloc(%c1) : memref<?xi32>
  memref.store %steps, %first[%c0] : memref<?xi32>
  cf.br ^grow(%first, %c1 : memref<?xi32>, index)
^grow(%old: memref<?xi32>, %size: index):
  %larger = arith.addi %size, %c1 : index
  %new = memref.alloc(%larger) {alignment = 256} : memref<?xi32>
  %item = memref.load %old[%c0] : memref<?xi32>
  %twice = arith.addi %item, %item : i32
  memref.store %twice, %new[%c0] : memref<?xi32>
  memref.dealloc %old : memref<?xi32>
  vector.print %twice : i32
  %again = arith.cmpi ult, %larger, %c5 : index
  cf.cond_br %again, ^grow(%new, %larger : memref<?xi32>, index), ^exit
^exit:
  memref.dealloc %new : memref<?xi32>
  return
}
