/* The arithmetic in which the functions of <math.h> are evaluated.
 *
 * With no floating-point hardware, 64 bits of significand cost no more than a double's 53. The
 * eleven spare bits let each function be its textbook formula, rounded once at the end. Operations
 * truncate, are exact when the result fits 63 bits, and know no infinity or NaN. */
#define WIDTH 64
#include <bits/real.h>
#include <errno.h>
#include <math.h>

/* `digits` * 2^(`exponent` - 63). The top digit is set unless the number is zero. */
typedef struct {
    uint64 digits;
    int exponent, negative;
} extended;

#define POWER_OF_TWO(exponent) ((extended){SIGN, exponent})
#define ONE POWER_OF_TWO(0)
#define ZERO ((extended){0})
#define HALF_PI ((extended){0xc90fdaa22168c235, 0})
#define LN2 ((extended){0xb17217f7d1cf79ac, -1})
#define LOG2_E ((extended){0xb8aa3b295c17f0bc, 0})
/* 32 bits of the logarithm of 2, so that its small multiples are exact, and the rest. */
#define LN2_HEAD ((extended){0xb17217f700000000, -1})
#define LN2_TAIL ((extended){0xd1cf79abc9e3b398, -33})

#define add __extended_add
#define multiply __extended_multiply
#define divide __extended_divide
#define square_root __extended_root
#define series __extended_series
#define extend __extend
#define finish __finish

extended add(extended, extended);
extended multiply(extended, extended);
extended divide(extended, extended);
extended square_root(extended);
/* The sum of `terms` coefficients, `step` apart, times rising powers of `z`. They are in units of
 * 2^-63, and every partial sum lies between 0 and 2. */
extended series(extended z, const uint64 *coefficients, int step, int terms);
/* Of a finite number. */
extended extend(double);
/* `digits` * 2^`exponent` */
extended __normalized(int negative, int exponent, uint64 digits);
/* The nearest double. Overflow, and underflow to zero, set errno. */
double finish(extended);
float __finish_float(double);

/* 1/n! and 1/(2n+1) */
extern const uint64 __inverse_factorials[], __inverse_odds[];

/* e^(`head` + `tail`), and e^x - 1. */
extended __exponential(extended head, extended tail);
extended __exponential_minus_one(extended x);
/* log(x) and log(1 + x) */
extended __logarithm(extended x);
extended __logarithm_of_one_plus(extended x);
/* `x` is positive. */
extended __power(extended x, extended y);
/* sin(`quadrant` * pi/2 + `angle`), for an angle of at most pi/4. */
extended __sine(int quadrant, extended angle);

INLINE extended integer(int n) { return __normalized(n < 0, 0, n < 0 ? -(unsigned)n : n); }
INLINE extended scaled(extended x, int power) { return x.exponent += power, x; }
INLINE extended with_sign(extended x, int negative) { return x.negative = negative, x; }
INLINE extended negated(extended x) { return with_sign(x, !x.negative); }
INLINE extended absolute(extended x) { return with_sign(x, 0); }
INLINE extended subtract(extended a, extended b) { return add(a, negated(b)); }
INLINE extended square(extended x) { return multiply(x, x); }
INLINE extended leading(extended x, int count) { return x.digits &= ~(-1ull >> count), x; }
/* Whether |x| < 2^power. */
INLINE int is_below(extended x, int power) { return !x.digits || x.exponent < power; }

/* The nearest integer, for a magnitude below 2^29. */
INLINE int nearest(extended x) {
    int size = is_below(x, -1) ? 0 : ((top_word(x.digits) >> (30 - x.exponent)) + 1) >> 1;
    return x.negative ? -size : size;
}

INLINE int is_zero(double x) { return !magnitude(bits_of(x)); }
INLINE int is_finite(double x) { return exponent_field(bits_of(x)) != SPECIAL; }
INLINE int sign_of(double x) { return is_negative(bits_of(x)); }
/* Less than, equal to or more than zero as |x| is to 1. A NaN is more. */
INLINE int against_one(double x) { return (magnitude(bits_of(x)) > bits_of(1)) - (magnitude(bits_of(x)) < bits_of(1)); }

/* The result of a function that is not defined at `x`. */
INLINE double undefined_at(double x) {
    if (!is_nan(bits_of(x))) errno = EDOM;
    return NAN;
}

INLINE double pole(int negative) { return errno = ERANGE, negative ? -HUGE_VAL : HUGE_VAL; }

/* The float and long double forms of a function. */
#define OTHER_TYPES(name)                                      \
    float name##f(float x) { return __finish_float(name(x)); } \
    long double name##l(long double x) { return name(x); }
#define OTHER_TYPES_OF_TWO(name)                                           \
    float name##f(float x, float y) { return __finish_float(name(x, y)); } \
    long double name##l(long double x, long double y) { return name(x, y); }
