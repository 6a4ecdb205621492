module {
  func.func @libm(%x: f64, %y: f64) -> (f64, f64) attributes {pydsl.disjoint} {
    %cst = arith.constant 0.000000e+00 : f64
    %0 = arith.cmpf ole, %x, %cst : f64
    %1 = math.floor %x : f64
    %2 = arith.cmpf olt, %1, %x : f64
    %true = arith.constant true
    %3 = arith.xori %2, %true : i1
    %4 = arith.andi %0, %3 : i1
    %5 = arith.xori %4, %true : i1
    cf.assert %5, "ValueError: math domain error"
    %6 = call @tgamma(%x) {pydsl.call = "libm"} : (f64) -> f64
    %7 = math.absf %x : f64
    %cst_0 = arith.constant 0x7FF0000000000000 : f64
    %8 = arith.cmpf olt, %7, %cst_0 : f64
    %9 = math.absf %6 : f64
    %10 = arith.cmpf oeq, %9, %cst_0 : f64
    %11 = arith.andi %10, %8 : i1
    %12 = arith.xori %11, %true : i1
    cf.assert %12, "OverflowError: math range error"
    %13 = arith.bitcast %x : f64 to i64
    %14 = arith.cmpf olt, %x, %y : f64
    %15 = arith.cmpf olt, %x, %cst : f64
    %16 = arith.xori %14, %15 : i1
    %c1_i64 = arith.constant 1 : i64
    %17 = arith.addi %13, %c1_i64 : i64
    %18 = arith.subi %13, %c1_i64 : i64
    %19 = arith.select %16, %17, %18 : i64
    %20 = arith.bitcast %19 : i64 to f64
    %cst_1 = arith.constant 4.940660e-324 : f64
    %21 = math.copysign %cst_1, %y : f64
    %22 = arith.cmpf oeq, %x, %y : f64
    %23 = arith.cmpf oeq, %x, %cst : f64
    %24 = arith.select %23, %21, %20 : f64
    %25 = arith.select %22, %y, %24 : f64
    %26 = arith.cmpf une, %x, %x : f64
    %27 = arith.cmpf une, %y, %y : f64
    %28 = arith.ori %26, %27 : i1
    %cst_2 = arith.constant 0x7FF8000000000000 : f64
    %29 = arith.select %28, %cst_2, %25 : f64
    %30 = arith.addf %6, %29 : f64
    %31 = arith.cmpf ole, %y, %cst : f64
    %32 = arith.xori %31, %true : i1
    cf.assert %32, "ValueError: math domain error"
    %33 = math.log %y : f64
    return %30, %33 : f64, f64
  }
  func.func private @tgamma(f64) -> f64
}