// Package withc calls C.
package withc

// static long long same(long long n) { return n; }
import "C"

func Same(n int64) int64 { return int64(C.same(C.longlong(n))) }
