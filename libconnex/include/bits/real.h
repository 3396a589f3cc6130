/* One IEEE format, as integers. A source defines WIDTH as 32 or 64 before it includes this, so that
 * each algorithm is written once for both.
 *
 * Results round to nearest, ties to even, and a NaN result is the canonical quiet one. */
#ifndef _BITS_REAL_H
#define _BITS_REAL_H

typedef unsigned long long uint64;

#if WIDTH == 32
typedef float real;
typedef unsigned bits;
typedef int signed_bits;
#define FRACTION_BITS 23
/* The name of a compiler helper, and of a function of <math.h>. */
#define HELPER(before, after) __##before##sf##after
#define FUNCTION(name) name##f
#define leading_zeros __builtin_clz
#else
typedef double real;
typedef uint64 bits;
typedef long long signed_bits;
#define FRACTION_BITS 52
#define HELPER(before, after) __##before##df##after
#define FUNCTION(name) name
#define leading_zeros __builtin_clzll
#endif

#define EXPONENT_BITS (WIDTH - 1 - FRACTION_BITS)
#define SPECIAL ((1 << EXPONENT_BITS) - 1)
#define BIAS (SPECIAL / 2)
#define SIGN ((bits)1 << (WIDTH - 1))
#define HIDDEN ((bits)1 << FRACTION_BITS)
#define INFINITE ((bits)SPECIAL << FRACTION_BITS)
#define NOT_A_NUMBER (INFINITE | HIDDEN >> 1)
/* The bits below a significand whose leading one is next to the sign's place. */
#define GUARD_BITS (EXPONENT_BITS - 1)

#define RARELY(condition) __builtin_expect(!!(condition), 0)
#define INLINE static inline __attribute__((always_inline))

INLINE bits bits_of(real value) { return (union { real value; bits word; }){value}.word; }
INLINE real real_of(bits word) { return (union { bits word; real value; }){word}.value; }
INLINE unsigned top_word(bits a) { return a >> (WIDTH - 32); }
INLINE int is_negative(bits a) { return (int)top_word(a) < 0; }
INLINE int exponent_field(bits a) { return top_word(a) << 1 >> (32 - EXPONENT_BITS); }
INLINE bits magnitude(bits a) { return a & ~SIGN; }
INLINE int is_nan(bits a) { return magnitude(a) > INFINITE; }

/* The significand of a normal number, with its leading one in the top bit. */
INLINE bits normal_significand(bits a) { return a << EXPONENT_BITS | SIGN; }

/* The same for any finite number but zero. `*exponent` is its field, and is lowered to match. */
INLINE bits significand(bits a, int *exponent) {
    if (!RARELY(!*exponent)) return normal_significand(a);
    int shift = leading_zeros(a << EXPONENT_BITS);
    *exponent = 1 - shift;
    return a << EXPONENT_BITS << shift;
}

/* Shifts by less than the width, and sets the lowest bit if any ones fall out. */
INLINE bits shift_sticky(bits value, int count) { return value >> count | (value << 1 << (WIDTH - 1 - count) != 0); }

INLINE unsigned high_product32(unsigned a, unsigned b) { return (uint64)a * b >> 32; }

INLINE uint64 high_product64(uint64 a, uint64 b) {
    unsigned a1 = a >> 32, a0 = a, b1 = b >> 32, b0 = b;
    uint64 first = (uint64)a1 * b0 + high_product32(a0, b0), second = (uint64)a0 * b1 + (unsigned)first;
    return (uint64)a1 * b1 + (first >> 32) + (second >> 32);
}

/* A little under 2^63 / `divisor`, whose top bit is set: one division and one step of Newton's
 * method give nearly 28 bits. */
INLINE unsigned reciprocal(unsigned divisor) {
    unsigned first = (unsigned)(0x7fffffff / (int)((divisor >> 16) + 1)) << 16;
    unsigned shortfall = ~high_product32(first, divisor) << 1;
    return first + high_product32(first, shortfall) - 2;
}

bits HELPER(round_extreme, )(bits sign, int exponent, bits digits);

INLINE bits round_in_range(bits sign, int exponent, bits digits) {
    unsigned nudge = (1 << (GUARD_BITS - 1)) - 1 + ((unsigned)digits >> GUARD_BITS & 1);
    return (sign | (bits)exponent << FRACTION_BITS) + ((digits + nudge) >> GUARD_BITS);
}

/* The number nearest to `digits`, whose leading one is next to the sign's place. `exponent` is one
 * less than its field would be, since the leading one is added in. */
INLINE bits round_digits(bits sign, int exponent, bits digits) {
    if (RARELY((unsigned)exponent >= SPECIAL - 1)) return HELPER(round_extreme, )(sign, exponent, digits);
    return round_in_range(sign, exponent, digits);
}

/* The number nearest to `digits` * 2^`exponent`. A set lowest bit can stand for more that follow. */
unsigned __packsf(int negative, int exponent, uint64 digits);
uint64 __packdf(int negative, int exponent, uint64 digits);

#endif
