; The functions of Linux's C library that Windows lacks. The run-time library passes only words.

declare i64 @GetTickCount64()
declare i32 @SwitchToThread()
declare void @GetCurrentThreadStackLimits(ptr, ptr)
declare double @ldexp(double, i32)
declare float @_hypotf(float, float)
declare i32 @__stdio_common_vsprintf(i64, ptr, i64, ptr, ptr, ptr)

define linkonce_odr i32 @shim.clock_gettime(i64 %clock, i64 %time) nounwind {
  %ticks = call i64 @GetTickCount64()
  %seconds = udiv i64 %ticks, 1000
  %rest = urem i64 %ticks, 1000
  %nanoseconds = mul i64 %rest, 1000000
  %first = inttoptr i64 %time to ptr
  %second = getelementptr i64, ptr %first, i64 1
  store i64 %seconds, ptr %first
  store i64 %nanoseconds, ptr %second
  ret i32 0
}

define linkonce_odr i32 @shim.sched_yield() nounwind {
  call i32 @SwitchToThread()
  ret i32 0
}

; The shortest `Sleep` takes up to 16 ms, which every uneven parallel loop would wait for.
define linkonce_odr i32 @shim.usleep(i64 %microseconds) nounwind {
  call i32 @SwitchToThread()
  ret i32 0
}

define linkonce_odr i32 @shim.madvise(i64 %start, i64 %size, i64 %advice) nounwind {
  ret i32 0
}

; These four serve only to ask for the stack of the calling thread.
define linkonce_odr i64 @shim.pthread_self() nounwind {
  ret i64 0
}

define linkonce_odr i32 @shim.pthread_getattr_np(i64 %thread, i64 %attributes) nounwind {
  ret i32 0
}

define linkonce_odr i32 @shim.pthread_attr_getstack(i64 %attributes, i64 %low, i64 %size) nounwind {
  %low.place = inttoptr i64 %low to ptr
  %size.place = inttoptr i64 %size to ptr
  call void @GetCurrentThreadStackLimits(ptr %low.place, ptr %size.place)
  %bottom = load i64, ptr %low.place
  %top = load i64, ptr %size.place
  %bytes = sub i64 %top, %bottom
  store i64 %bytes, ptr %size.place
  ret i32 0
}

define linkonce_odr i32 @shim.pthread_attr_destroy(i64 %attributes) nounwind {
  ret i32 0
}

; Microsoft has the rest only as inline functions in its headers.
define linkonce_odr float @shim.ldexpf(float %x, i32 %exponent) nounwind {
  %wide = fpext float %x to double
  %scaled = call double @ldexp(double %wide, i32 %exponent)
  %result = fptrunc double %scaled to float
  ret float %result
}

define linkonce_odr float @shim.hypotf(float %x, float %y) nounwind {
  %result = call float @_hypotf(float %x, float %y)
  ret float %result
}

define linkonce_odr i32 @shim.snprintf(ptr %text, i64 %size, ptr %format, ...) nounwind {
  %list = alloca ptr
  call void @llvm.va_start.p0(ptr %list)
  %rest = load ptr, ptr %list
  ; Option 2 truncates and terminates as C99 says.
  %length = call i32 @__stdio_common_vsprintf(i64 2, ptr %text, i64 %size, ptr %format, ptr null, ptr %rest)
  ret i32 %length
}

; Runs a ufunc's inner loop on one complex number. `loop` holds its address and its last argument.
define private {double, double} @apply_loop(ptr %loop, double %real, double %imag) nounwind {
  %number = alloca {double, double}, align 16
  %result = alloca {double, double}, align 16
  %operands = alloca [2 x ptr]
  %half = insertvalue {double, double} poison, double %real, 0
  %whole = insertvalue {double, double} %half, double %imag, 1
  store {double, double} %whole, ptr %number
  %output = getelementptr ptr, ptr %operands, i64 1
  store ptr %number, ptr %operands
  store ptr %result, ptr %output
  %code = load ptr, ptr %loop
  %second = getelementptr ptr, ptr %loop, i64 1
  %data = load ptr, ptr %second
  call void %code(ptr %operands, ptr @count, ptr @steps, ptr %data)
  %pair = load {double, double}, ptr %result
  ret {double, double} %pair
}

@count = private constant i64 1
@steps = private constant [2 x i64] [i64 16, i64 16]
