module {
  func.func @raises(%n: i64, %x: f64) -> f64 attributes {pydsl.disjoint} {
    %c0_i64 = arith.constant 0 : i64
    %0 = arith.cmpi slt, %n, %c0_i64 : i64
    scf.if %0 {
      %false = arith.constant false
      func.call @pydsl.raise.ValueError.i1.i64.f64(%false, %n, %x) {pydsl.arguments = ["{0} is negative: {{{1:.2f}}}"], pydsl.call = "raise", pydsl.exception = "ValueError", pydsl.types = ["int", "float"]} : (i1, i64, f64) -> ()
    }
    %c10_i64 = arith.constant 10 : i64
    %1 = arith.cmpi sgt, %n, %c10_i64 : i64
    scf.if %1 {
      %false = arith.constant false
      func.call @pydsl.raise.KeyError.i1.i64(%false, %n) {pydsl.arguments = [0], pydsl.call = "raise", pydsl.exception = "KeyError", pydsl.types = ["int"]} : (i1, i64) -> ()
    }
    %c7_i64 = arith.constant 7 : i64
    %2 = arith.cmpi eq, %n, %c7_i64 : i64
    scf.if %2 {
      %false = arith.constant false
      func.call @pydsl.raise.NotImplementedError.i1(%false) {pydsl.arguments = [], pydsl.call = "raise", pydsl.exception = "NotImplementedError", pydsl.types = []} : (i1) -> ()
    }
    %cst = arith.constant 0.000000e+00 : f64
    %3 = arith.cmpf olt, %cst, %x : f64
    %true = arith.constant true
    %4 = arith.xori %3, %true : i1
    scf.if %4 {
      %false = arith.constant false
      cf.assert %false, "AssertionError: not positive: 100%"
    }
    %5 = arith.sitofp %n : i64 to f64
    %6 = arith.mulf %5, %x : f64
    return %6 : f64
  }
  func.func private @pydsl.raise.ValueError.i1.i64.f64(%arg0: i1, %arg1: i64, %arg2: f64) attributes {no_inline} {
    cf.assert %arg0, "ValueError"
    return
  }
  func.func private @pydsl.raise.KeyError.i1.i64(%arg0: i1, %arg1: i64) attributes {no_inline} {
    cf.assert %arg0, "KeyError"
    return
  }
  func.func private @pydsl.raise.NotImplementedError.i1(%arg0: i1) attributes {no_inline} {
    cf.assert %arg0, "NotImplementedError"
    return
  }
}