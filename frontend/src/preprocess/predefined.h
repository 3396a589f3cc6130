/* Read before every translation unit: what GCC predefines for an ILP32 machine, and the built-in
 * functions that are simplest to write in C. */
#define __STDC__ 1
#define __STDC_HOSTED__ 1
#define __STDC_UTF_16__ 1
#define __STDC_UTF_32__ 1
#define __STDC_NO_COMPLEX__ 1
#define __connexcc__ 1
#define __GNUC__ 4
#define __GNUC_MINOR__ 2
#define __GNUC_PATCHLEVEL__ 1
#define __VERSION__ "connexcc"
#define __ELF__ 1
#define __ILP32__ 1
#define __USER_LABEL_PREFIX__
#define __ORDER_LITTLE_ENDIAN__ 1234
#define __ORDER_BIG_ENDIAN__ 4321
#define __ORDER_PDP_ENDIAN__ 3412
#define __BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__
#define __FLOAT_WORD_ORDER__ __ORDER_LITTLE_ENDIAN__
#define __BIGGEST_ALIGNMENT__ 8
#define __CHAR_BIT__ 8

#define __SIZEOF_SHORT__ 2
#define __SIZEOF_INT__ 4
#define __SIZEOF_LONG__ 4
#define __SIZEOF_LONG_LONG__ 8
#define __SIZEOF_POINTER__ 4
#define __SIZEOF_SIZE_T__ 4
#define __SIZEOF_PTRDIFF_T__ 4
#define __SIZEOF_WCHAR_T__ 4
#define __SIZEOF_WINT_T__ 4
#define __SIZEOF_FLOAT__ 4
#define __SIZEOF_DOUBLE__ 8
#define __SIZEOF_LONG_DOUBLE__ 8

#define __SCHAR_MAX__ 0x7f
#define __SHRT_MAX__ 0x7fff
#define __INT_MAX__ 0x7fffffff
#define __LONG_MAX__ 0x7fffffffL
#define __LONG_LONG_MAX__ 0x7fffffffffffffffLL
#define __WCHAR_MIN__ (-__WCHAR_MAX__ - 1)
#define __WINT_MIN__ 0U
#define __CHAR16_TYPE__ unsigned short
#define __CHAR32_TYPE__ unsigned int
#define __SIZE_TYPE__ unsigned int
#define __SIZE_MAX__ 0xffffffffU
#define __PTRDIFF_TYPE__ int
#define __PTRDIFF_MAX__ 0x7fffffff
#define __WCHAR_TYPE__ int
#define __WCHAR_MAX__ 0x7fffffff
#define __WINT_TYPE__ unsigned int
#define __WINT_MAX__ 0xffffffffU
#define __SIG_ATOMIC_TYPE__ int
#define __SIG_ATOMIC_MAX__ 0x7fffffff
#define __INTPTR_TYPE__ int
#define __INTPTR_MAX__ 0x7fffffff
#define __UINTPTR_TYPE__ unsigned int
#define __UINTPTR_MAX__ 0xffffffffU
#define __INTMAX_TYPE__ long long
#define __INTMAX_MAX__ 0x7fffffffffffffffLL
#define __UINTMAX_TYPE__ unsigned long long
#define __UINTMAX_MAX__ 0xffffffffffffffffULL
#define __INT8_TYPE__ signed char
#define __INT8_MAX__ 0x7f
#define __UINT8_TYPE__ unsigned char
#define __UINT8_MAX__ 0xff
#define __INT16_TYPE__ short
#define __INT16_MAX__ 0x7fff
#define __UINT16_TYPE__ unsigned short
#define __UINT16_MAX__ 0xffff
#define __INT32_TYPE__ int
#define __INT32_MAX__ 0x7fffffff
#define __UINT32_TYPE__ unsigned int
#define __UINT32_MAX__ 0xffffffffU
#define __INT64_TYPE__ long long
#define __INT64_MAX__ 0x7fffffffffffffffLL
#define __UINT64_TYPE__ unsigned long long
#define __UINT64_MAX__ 0xffffffffffffffffULL
#define __INT_LEAST8_TYPE__ signed char
#define __INT_LEAST8_MAX__ 0x7f
#define __UINT_LEAST8_TYPE__ unsigned char
#define __UINT_LEAST8_MAX__ 0xff
#define __INT_LEAST16_TYPE__ short
#define __INT_LEAST16_MAX__ 0x7fff
#define __UINT_LEAST16_TYPE__ unsigned short
#define __UINT_LEAST16_MAX__ 0xffff
#define __INT_LEAST32_TYPE__ int
#define __INT_LEAST32_MAX__ 0x7fffffff
#define __UINT_LEAST32_TYPE__ unsigned int
#define __UINT_LEAST32_MAX__ 0xffffffffU
#define __INT_LEAST64_TYPE__ long long
#define __INT_LEAST64_MAX__ 0x7fffffffffffffffLL
#define __UINT_LEAST64_TYPE__ unsigned long long
#define __UINT_LEAST64_MAX__ 0xffffffffffffffffULL
#define __INT_FAST8_TYPE__ int
#define __INT_FAST8_MAX__ 0x7fffffff
#define __UINT_FAST8_TYPE__ unsigned int
#define __UINT_FAST8_MAX__ 0xffffffffU
#define __INT_FAST16_TYPE__ int
#define __INT_FAST16_MAX__ 0x7fffffff
#define __UINT_FAST16_TYPE__ unsigned int
#define __UINT_FAST16_MAX__ 0xffffffffU
#define __INT_FAST32_TYPE__ int
#define __INT_FAST32_MAX__ 0x7fffffff
#define __UINT_FAST32_TYPE__ unsigned int
#define __UINT_FAST32_MAX__ 0xffffffffU
#define __INT_FAST64_TYPE__ long long
#define __INT_FAST64_MAX__ 0x7fffffffffffffffLL
#define __UINT_FAST64_TYPE__ unsigned long long
#define __UINT_FAST64_MAX__ 0xffffffffffffffffULL

#define __FLT_RADIX__ 2
#define __FLT_EVAL_METHOD__ 0
#define __DECIMAL_DIG__ 17
#define __FLT_MANT_DIG__ 24
#define __FLT_DIG__ 6
#define __FLT_DECIMAL_DIG__ 9
#define __FLT_MIN_EXP__ (-125)
#define __FLT_MAX_EXP__ 128
#define __FLT_MIN_10_EXP__ (-37)
#define __FLT_MAX_10_EXP__ 38
#define __FLT_HAS_DENORM__ 1
#define __FLT_HAS_INFINITY__ 1
#define __FLT_HAS_QUIET_NAN__ 1
#define __FLT_MAX__ 3.40282347e+38F
#define __FLT_MIN__ 1.17549435e-38F
#define __FLT_EPSILON__ 1.19209290e-7F
#define __FLT_DENORM_MIN__ 1.40129846e-45F
#define __DBL_MANT_DIG__ 53
#define __DBL_DIG__ 15
#define __DBL_DECIMAL_DIG__ 17
#define __DBL_MIN_EXP__ (-1021)
#define __DBL_MAX_EXP__ 1024
#define __DBL_MIN_10_EXP__ (-307)
#define __DBL_MAX_10_EXP__ 308
#define __DBL_HAS_DENORM__ 1
#define __DBL_HAS_INFINITY__ 1
#define __DBL_HAS_QUIET_NAN__ 1
#define __DBL_MAX__ 1.7976931348623157e+308
#define __DBL_MIN__ 2.2250738585072014e-308
#define __DBL_EPSILON__ 2.2204460492503131e-16
#define __DBL_DENORM_MIN__ 4.9406564584124654e-324
#define __LDBL_MANT_DIG__ 53
#define __LDBL_DIG__ 15
#define __LDBL_DECIMAL_DIG__ 17
#define __LDBL_MIN_EXP__ (-1021)
#define __LDBL_MAX_EXP__ 1024
#define __LDBL_MIN_10_EXP__ (-307)
#define __LDBL_MAX_10_EXP__ 308
#define __LDBL_HAS_DENORM__ 1
#define __LDBL_HAS_INFINITY__ 1
#define __LDBL_HAS_QUIET_NAN__ 1
#define __LDBL_MAX__ 1.7976931348623157e+308L
#define __LDBL_MIN__ 2.2250738585072014e-308L
#define __LDBL_EPSILON__ 2.2204460492503131e-16L
#define __LDBL_DENORM_MIN__ 4.9406564584124654e-324L

#define __ATOMIC_RELAXED 0
#define __ATOMIC_CONSUME 1
#define __ATOMIC_ACQUIRE 2
#define __ATOMIC_RELEASE 3
#define __ATOMIC_ACQ_REL 4
#define __ATOMIC_SEQ_CST 5
#define __atomic_load(from, to, order) ((void)(*(to) = __atomic_load_n(from, order)))
#define __atomic_store(to, from, order) __atomic_store_n(to, *(from), order)
#define __atomic_exchange(at, from, to, order) ((void)(*(to) = __atomic_exchange_n(at, *(from), order)))
#define __atomic_compare_exchange(at, expected, from, ...) __atomic_compare_exchange_n(at, expected, *(from), 0)
#define __atomic_test_and_set(at, order) ((_Bool)__atomic_exchange_n((volatile char *)(at), 1, order))
#define __atomic_clear(at, order) __atomic_store_n((volatile char *)(at), 0, order)
#define __atomic_always_lock_free(size, at) ((size) <= 4)
#define __atomic_is_lock_free(size, at) ((size) <= 4)
#define __sync_lock_release(at) __atomic_store_n(at, 0)

#define __builtin_va_end(list) ((void)(list))
#define __builtin_va_copy(to, from) ((void)((to) = (from)))
#define __builtin_trap() __builtin_abort()
#define __builtin_prefetch(address, ...) ((void)(address))
#define __builtin_assume(condition) ((void)0)
#define __builtin_assume_aligned(address, ...) ((void *)(address))
#define __builtin_object_size(address, kind) ((kind) < 2 ? __SIZE_MAX__ : 0U)
#define __builtin_return_address(level) ((void *)0)
#define __builtin_LINE() __LINE__
#define __builtin_FILE() __FILE__
#define __builtin_bswap16(x) ((unsigned short)(__builtin_bswap32(x) >> 16))
#define __builtin_parity(x) (__builtin_popcount(x) & 1)
#define __builtin_parityl(x) __builtin_parity(x)
#define __builtin_parityll(x) (__builtin_popcountll(x) & 1)
#define __builtin_ffs(x) ((__builtin_ctz(x) + 1) % 33)
#define __builtin_ffsl(x) __builtin_ffs(x)
#define __builtin_ffsll(x) ((__builtin_ctzll(x) + 1) % 65)
#define __builtin_clrsb(x) ({ int __x = (x); __builtin_clz(__x ^ __x >> 31) - 1; })
#define __builtin_clrsbl(x) __builtin_clrsb(x)
#define __builtin_clrsbll(x) ({ long long __x = (x); __builtin_clzll(__x ^ __x >> 63) - 1; })
#define __builtin_isgreater(a, b) ((a) > (b))
#define __builtin_isgreaterequal(a, b) ((a) >= (b))
#define __builtin_isless(a, b) ((a) < (b))
#define __builtin_islessequal(a, b) ((a) <= (b))
#define __builtin_islessgreater(a, b) ({ double __x[] = {a, b}; __x[0] < __x[1] || __x[0] > __x[1]; })
#define __builtin_isinf_sign(x) ({ double __x = (x); __builtin_isinf(__x) ? __x < 0 ? -1 : 1 : 0; })
#define __builtin_fpclassify(nan, infinite, normal, subnormal, zero, x) ({ \
    __auto_type __x = (x); \
    __x != __x ? (nan) : __builtin_isinf(__x) ? (infinite) : __builtin_isnormal(__x) ? (normal) : __x ? (subnormal) : (zero); })
