; The functions of Linux's C library that macOS lacks. The run-time library passes only words.

declare i64 @pthread_self()
declare i64 @pthread_get_stackaddr_np(i64)
declare i64 @pthread_get_stacksize_np(i64)

; Its kinds of advice have other numbers, and none asks for huge pages.
define linkonce_odr i32 @shim.madvise(i64 %start, i64 %size, i64 %advice) nounwind {
  ret i32 0
}

; These three serve only to ask for the stack of the calling thread.
define linkonce_odr i32 @shim.pthread_getattr_np(i64 %thread, i64 %attributes) nounwind {
  ret i32 0
}

define linkonce_odr i32 @shim.pthread_attr_getstack(i64 %attributes, i64 %low, i64 %size) nounwind {
  %thread = call i64 @pthread_self()
  %top = call i64 @pthread_get_stackaddr_np(i64 %thread)
  %bytes = call i64 @pthread_get_stacksize_np(i64 %thread)
  %bottom = sub i64 %top, %bytes
  %low.place = inttoptr i64 %low to ptr
  %size.place = inttoptr i64 %size to ptr
  store i64 %bottom, ptr %low.place
  store i64 %bytes, ptr %size.place
  ret i32 0
}

define linkonce_odr i32 @shim.pthread_attr_destroy(i64 %attributes) nounwind {
  ret i32 0
}
