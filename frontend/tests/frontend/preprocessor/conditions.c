#define ONE 1
#if -1 < 0u || 0xffffffff + 1 != 0x100000000 || UNKNOWN
wrong
#elif defined ONE && defined(ONE) && (ONE ? 2 : 1 / 0) == 2 && 'a' == 97
right // => right
#else
#error it's skipped
#endif

#ifdef TWO
#if garbage (
#endif
#elifndef THREE
taken // => taken
#endif

#if __has_include(<stdio.h>) && !__has_include("absent.h") && __has_builtin(__builtin_clz)
#if __has_attribute(packed) && !__has_attribute(vector_size)
present // => present
#endif
#endif

#define HEADER <iso646.h>
#include HEADER
and __COUNTER__ __COUNTER__ // => && 0 1
#line 500 "other.c"
__LINE__ __FILE__ // => 500 "other.c"
