; Conversions to and from 16-bit floats, which LLVM calls where the processor has none.

; Rounds a double to nearest, ties to even, in a format with `bits` bits of fraction.
define internal i16 @narrow(double %x, i64 %bits, i64 %bias) nounwind {
  %raw = bitcast double %x to i64
  %top = lshr i64 %raw, 48
  %sign = and i64 %top, 32768
  %magnitude = and i64 %raw, 9223372036854775807
  %unit = shl i64 1, %bits
  %fraction_mask = sub i64 %unit, 1
  %inf = xor i64 32767, %fraction_mask
  %dropped = sub i64 52, %bits

  ; The exponent in the new format, which is below 1 for a subnormal result.
  %old_exponent = lshr i64 %magnitude, 52
  %unbiased = sub i64 %old_exponent, 1023
  %exponent = add i64 %unbiased, %bias
  %normal_exponent = call i64 @llvm.smax.i64(i64 %exponent, i64 1)
  %lost = sub i64 %normal_exponent, %exponent
  %far = add i64 %dropped, %lost
  %shift = call i64 @llvm.smin.i64(i64 %far, i64 62)

  %fraction = and i64 %raw, 4503599627370495
  %significand = or i64 %fraction, 4503599627370496
  %truncated = lshr i64 %significand, %shift
  %odd = and i64 %truncated, 1
  %step = shl i64 1, %shift
  %half = lshr i64 %step, 1
  %almost_half = sub i64 %half, 1
  %nudge = add i64 %almost_half, %odd
  %nudged = add i64 %significand, %nudge
  %rounded = lshr i64 %nudged, %shift

  ; The leading bit of the significand adds the last 1 to the exponent.
  %below = sub i64 %normal_exponent, 1
  %base = shl i64 %below, %bits
  %sum = add i64 %base, %rounded
  %number = call i64 @llvm.smin.i64(i64 %sum, i64 %inf)

  %quiet = lshr i64 %unit, 1
  %payload = lshr i64 %fraction, %dropped
  %quiet_nan = or i64 %inf, %quiet
  %nan = or i64 %quiet_nan, %payload
  %is_nan = fcmp uno double %x, %x
  %unsigned = select i1 %is_nan, i64 %nan, i64 %number
  %signed = or i64 %unsigned, %sign
  %result = trunc i64 %signed to i16
  ret i16 %result
}

define half @__truncdfhf2(double %x) nounwind {
  %bits = call i16 @narrow(double %x, i64 10, i64 15)
  %result = bitcast i16 %bits to half
  ret half %result
}

define half @__truncsfhf2(float %x) nounwind {
  %wide = fpext float %x to double
  %result = call half @__truncdfhf2(double %wide)
  ret half %result
}

; A bfloat travels in the same register as a half.
define half @__truncdfbf2(double %x) nounwind {
  %bits = call i16 @narrow(double %x, i64 7, i64 127)
  %result = bitcast i16 %bits to half
  ret half %result
}

define half @__truncsfbf2(float %x) nounwind {
  %wide = fpext float %x to double
  %result = call half @__truncdfbf2(double %wide)
  ret half %result
}

define float @__extendhfsf2(half %x) nounwind {
  %narrow = bitcast half %x to i16
  %raw = zext i16 %narrow to i32
  %magnitude = and i32 %raw, 32767
  %shifted = shl i32 %magnitude, 13
  %small = bitcast i32 %shifted to float
  ; Scaling by 2^112 corrects the bias, and normalises subnormals.
  %scaled = fmul float %small, 0x46F0000000000000
  %finite = bitcast float %scaled to i32
  %special = or i32 %shifted, 2139095040
  %is_special = icmp uge i32 %magnitude, 31744
  %unsigned = select i1 %is_special, i32 %special, i32 %finite
  %sign_bit = and i32 %raw, 32768
  %sign = shl i32 %sign_bit, 16
  %signed = or i32 %unsigned, %sign
  %result = bitcast i32 %signed to float
  ret float %result
}
