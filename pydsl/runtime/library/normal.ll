; NumPy's normal variates, in a third of the time: its function mispredicts a branch on the sign.
;
; 99% of them are one word's magnitude times a scale that the word's lowest byte picks. For any
; other word NumPy's function is called, on a bit generator that gives it that word again.

%bitgen = type { ptr, ptr, ptr, ptr, ptr }  ; state, next_uint64, next_uint32, next_double, next_raw
%layer = type { double, i64 }               ; the scale, and a bound on the magnitudes that it serves
%replay = type { ptr, i64, i1 }             ; the real bitgen, the word, whether it is yet to come

@"pydsl.foreign.numpy.random.layers" = external global [256 x %layer]
declare double @"pydsl.foreign.numpy.random.random_standard_normal"(ptr)

define internal i64 @next_word(ptr %bitgen) alwaysinline nounwind {
  %state = load ptr, ptr %bitgen
  %place = getelementptr %bitgen, ptr %bitgen, i64 0, i32 1
  %next = load ptr, ptr %place
  %word = call i64 %next(ptr %state)
  ret i64 %word
}

define internal i64 @replayed_word(ptr %replay) nounwind {
  %record = load %replay, ptr %replay
  %is_due = extractvalue %replay %record, 2
  br i1 %is_due, label %again, label %fresh
again:
  %flag = getelementptr %replay, ptr %replay, i64 0, i32 2
  store i1 false, ptr %flag
  %word = extractvalue %replay %record, 1
  ret i64 %word
fresh:
  %bitgen = extractvalue %replay %record, 0
  %new = call i64 @next_word(ptr %bitgen)
  ret i64 %new
}

define internal double @replayed_double(ptr %replay) nounwind {
  %bitgen = load ptr, ptr %replay
  %state = load ptr, ptr %bitgen
  %place = getelementptr %bitgen, ptr %bitgen, i64 0, i32 3
  %next = load ptr, ptr %place
  %fraction = call double %next(ptr %state)
  ret double %fraction
}

define internal double @by_numpy(ptr %bitgen, i64 %word) noinline cold nounwind {
  %replay = alloca %replay
  %stand_in = alloca %bitgen
  %begun = insertvalue %replay { ptr null, i64 0, i1 true }, ptr %bitgen, 0
  %record = insertvalue %replay %begun, i64 %word, 1
  store %replay %record, ptr %replay
  %blank = insertvalue %bitgen zeroinitializer, ptr %replay, 0
  %half = insertvalue %bitgen %blank, ptr @replayed_word, 1
  %whole = insertvalue %bitgen %half, ptr @replayed_double, 3
  store %bitgen %whole, ptr %stand_in
  %variate = call double @"pydsl.foreign.numpy.random.random_standard_normal"(ptr %stand_in)
  ret double %variate
}

define double @pydsl_standard_normal(ptr %bitgen) nounwind {
  %word = call i64 @next_word(ptr %bitgen)
  %index = and i64 %word, 255
  %upper = lshr i64 %word, 9
  %magnitude = and i64 %upper, 4503599627370495
  %place = getelementptr %layer, ptr @"pydsl.foreign.numpy.random.layers", i64 %index
  %layer = load %layer, ptr %place
  %bound = extractvalue %layer %layer, 1
  %is_served = icmp ult i64 %magnitude, %bound
  br i1 %is_served, label %usual, label %rare
usual:
  %scale = extractvalue %layer %layer, 0
  %float = sitofp i64 %magnitude to double
  %positive = fmul double %float, %scale
  %bits = bitcast double %positive to i64
  %from_sign = lshr i64 %word, 8
  %sign = shl i64 %from_sign, 63
  %signed = xor i64 %bits, %sign
  %variate = bitcast i64 %signed to double
  ret double %variate
rare:
  %other = call double @by_numpy(ptr %bitgen, i64 %word)
  ret double %other
}
