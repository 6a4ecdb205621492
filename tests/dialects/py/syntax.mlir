// RUN: pydsl opt %s | filecheck %s
// RUN: pydsl opt %s --mlir-print-op-generic | pydsl opt | filecheck %s
// RUN: pydsl opt %s --convert-py-to-upstream | mlir-opt | pydsl opt --convert-upstream-to-py --canonicalize | filecheck %s --check-prefix=BACK

// CHECK-LABEL: @checks
// CHECK-NEXT:    %[[AT:.+]] = py.wrap_index %[[I:.+]], %[[N:.+]] : index
// CHECK-NEXT:    py.check_index implicit %[[AT]] in %[[N]] axis 1
// CHECK-NEXT:    py.check_overflow mul %[[X:.+]], %[[X]] : i64
// CHECK-NEXT:    py.raise_unless %[[OK:.+]], "ValueError" ["no {{.+}}braces{{.+}}"]
// CHECK-NEXT:    py.raise_unless %[[OK]], "Mine" ["bad {0}", 0](%[[X]] : i64) as ["int"] {capture = 3 : i64}
// BACK-LABEL:  @checks
// BACK-NEXT:     %[[AT:.+]] = py.wrap_index %[[I:.+]], %[[N:.+]] : index
// BACK-NEXT:     py.check_index %[[AT]] in %[[N]] axis 1
// BACK-NEXT:     py.check_overflow mul %[[X:.+]], %[[X]] : i64
// BACK-NEXT:     py.raise_unless %[[OK:.+]], "ValueError" ["no {{[{][{]}}braces{{.+}}"]
// BACK-NEXT:     py.raise_unless %[[OK]], "Mine" ["bad {0}", 0](%[[X]] : i64) as ["int"] {capture = 3 : i64}
func.func @checks(%i: index, %n: index, %x: i64, %ok: i1) {
  %at = py.wrap_index %i, %n : index
  py.check_index implicit %at in %n axis 1
  py.check_overflow mul %x, %x : i64
  py.raise_unless %ok, "ValueError" ["no {{braces}}"]
  py.raise_unless %ok, "Mine" ["bad {0}", 0](%x : i64) as ["int"] {capture = 3}
  return
}

// CHECK-LABEL: @services
// CHECK-NEXT:    py.check_stack
// CHECK-NEXT:    py.poll %{{.+}}
// CHECK-NEXT:    py.retain %[[A:.+]] : memref<?xf64>
// CHECK-NEXT:    %[[ROOT:.+]] = py.libm "cbrt"(%{{.+}}) : (f64) -> f64
// CHECK-NEXT:    py.print "{0} {1}"(%[[ROOT]], %[[A]] : f64, memref<?xf64>) as ["float", "float64"]
// BACK-LABEL:  @services
// BACK-NEXT:     py.check_stack
// BACK-NEXT:     py.poll %{{.+}}
// BACK-NEXT:     py.retain %[[A:.+]] : memref<?xf64>
// BACK-NEXT:     %[[ROOT:.+]] = py.libm "cbrt"(%{{.+}}) : (f64) -> f64
// BACK-NEXT:     py.print "{0} {1}"(%[[ROOT]], %[[A]] : f64, memref<?xf64>) as ["float", "float64"]
func.func @services(%n: index, %a: memref<?xf64>, %x: f64) {
  py.check_stack
  py.poll %n
  py.retain %a : memref<?xf64>
  %root = py.libm "cbrt"(%x) : (f64) -> f64
  py.print "{0} {1}"(%root, %a : f64, memref<?xf64>) as ["float", "float64"]
  return
}

// CHECK-LABEL: @broadcast
// CHECK-NEXT:    py.broadcast %{{.+}} along [1] to(%{{.+}}) : memref<?x?xf32> to memref<?x?xf32, strided<[?, ?]>>
// BACK-LABEL:  @broadcast
// BACK-NEXT:     py.broadcast %{{.+}} along [1] to(%{{.+}}) : memref<?x?xf32> to memref<?x?xf32, strided<[?, ?]>>
func.func @broadcast(%a: memref<?x?xf32>, %n: index) -> memref<?x?xf32, strided<[?, ?]>> {
  %wide = py.broadcast %a along [1] to(%n) : memref<?x?xf32> to memref<?x?xf32, strided<[?, ?]>>
  return %wide : memref<?x?xf32, strided<[?, ?]>>
}

// CHECK-LABEL: @python
// CHECK-NEXT:    py.call isolated "np.fft.fft"[0] (%{{.+}}) : (memref<?xf64>) -> memref<?xcomplex<f64>>
// CHECK-NEXT:    py.call "log"[1] () : () -> ()
// BACK-LABEL:  @python
// BACK-NEXT:     py.call isolated "np.fft.fft"[0] (%{{.+}}) : (memref<?xf64>) -> memref<?xcomplex<f64>>
// BACK-NEXT:     py.call "log"[1] () : () -> ()
// BACK-NOT:    func.func
func.func @python(%a: memref<?xf64>) {
  %b = py.call isolated "np.fft.fft"[0] (%a) : (memref<?xf64>) -> memref<?xcomplex<f64>>
  py.call "log"[1] () : () -> ()
  return
}
