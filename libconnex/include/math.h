#ifndef _MATH_H
#define _MATH_H

typedef float float_t;
typedef double double_t;

#define HUGE_VAL __builtin_huge_val()
#define HUGE_VALF __builtin_huge_valf()
#define HUGE_VALL __builtin_huge_vall()
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")

#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4
#define FP_ILOGB0 (-2147483647 - 1)
#define FP_ILOGBNAN FP_ILOGB0

#define MATH_ERRNO 1
#define MATH_ERREXCEPT 2
#define math_errhandling MATH_ERRNO

#define fpclassify(x) __builtin_fpclassify(FP_NAN, FP_INFINITE, FP_NORMAL, FP_SUBNORMAL, FP_ZERO, x)
#define isfinite(x) __builtin_isfinite(x)
#define isinf(x) __builtin_isinf(x)
#define isnan(x) __builtin_isnan(x)
#define isnormal(x) __builtin_isnormal(x)
#define signbit(x) __builtin_signbit(x)
#define isgreater(x, y) ((x) > (y))
#define isgreaterequal(x, y) ((x) >= (y))
#define isless(x, y) ((x) < (y))
#define islessequal(x, y) ((x) <= (y))
#define islessgreater(x, y) __builtin_islessgreater(x, y)
#define isunordered(x, y) __builtin_isunordered(x, y)

/* Declares every function for one type. */
#define __MATH(real, f)                                                                            \
    real acos##f(real), asin##f(real), atan##f(real), cos##f(real), sin##f(real), tan##f(real),    \
    acosh##f(real), asinh##f(real), atanh##f(real), cosh##f(real), sinh##f(real), tanh##f(real),   \
    exp##f(real), exp2##f(real), expm1##f(real), log##f(real), log10##f(real), log1p##f(real),     \
    log2##f(real), logb##f(real), cbrt##f(real), fabs##f(real), sqrt##f(real), erf##f(real),       \
    erfc##f(real), lgamma##f(real), tgamma##f(real), ceil##f(real), floor##f(real),                \
    nearbyint##f(real), rint##f(real), round##f(real), trunc##f(real);                             \
    real atan2##f(real, real), hypot##f(real, real), pow##f(real, real), fmod##f(real, real),      \
    remainder##f(real, real), copysign##f(real, real), nextafter##f(real, real),                   \
    fdim##f(real, real), fmax##f(real, real), fmin##f(real, real);                                 \
    real frexp##f(real, int *), ldexp##f(real, int), scalbn##f(real, int), scalbln##f(real, long); \
    real modf##f(real, real *), remquo##f(real, real, int *), fma##f(real, real, real);            \
    real nexttoward##f(real, long double), nan##f(const char *);                                   \
    long lrint##f(real), lround##f(real);                                                          \
    long long llrint##f(real), llround##f(real);                                                   \
    int ilogb##f(real);

__MATH(double, )
__MATH(float, f)
__MATH(long double, l)

#if defined _GNU_SOURCE || defined _XOPEN_SOURCE || defined _DEFAULT_SOURCE || !defined __STRICT_ANSI__
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440

extern int signgam;
double exp10(double);
float exp10f(float);
long double exp10l(long double);
void sincos(double, double *, double *);
void sincosf(float, float *, float *);
void sincosl(long double, long double *, long double *);
#endif

#endif
