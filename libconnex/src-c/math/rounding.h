/* Rounding to integers, and the other quick functions with exact results, for the format that WIDTH picks. */
#include <bits/real.h>
#include <errno.h>
#include <math.h>

#include "root.h"

enum direction { TO_ZERO, UP, DOWN, HALF_AWAY, HALF_TO_EVEN };

INLINE real to_integer(real x, enum direction direction) {
    bits a = bits_of(x), one = bits_of(1), half = bits_of(0.5);
    int power = exponent_field(a) - BIAS, is_away = direction == (is_negative(a) ? DOWN : UP);
    if (power >= FRACTION_BITS) return x;
    if (power < 0) {
        bits least = direction == HALF_AWAY ? half : direction == HALF_TO_EVEN ? half + 1 : is_away ? 1 : one;
        return real_of((a & SIGN) | (magnitude(a) >= least ? one : 0));
    }
    bits unit = HIDDEN >> power;
    if (is_away) a += unit - 1;
    if (direction >= HALF_AWAY) a += unit / 2 - (direction == HALF_TO_EVEN && !(a & unit));
    return real_of(a & -unit);
}

real FUNCTION(trunc)(real x) { return to_integer(x, TO_ZERO); }
real FUNCTION(ceil)(real x) { return to_integer(x, UP); }
real FUNCTION(floor)(real x) { return to_integer(x, DOWN); }
real FUNCTION(round)(real x) { return to_integer(x, HALF_AWAY); }
real FUNCTION(rint)(real x) { return to_integer(x, HALF_TO_EVEN); }
real FUNCTION(nearbyint)(real x) { return FUNCTION(rint)(x); }
long FUNCTION(lround)(real x) { return FUNCTION(round)(x); }
long long FUNCTION(llround)(real x) { return FUNCTION(round)(x); }
long FUNCTION(lrint)(real x) { return FUNCTION(rint)(x); }
long long FUNCTION(llrint)(real x) { return FUNCTION(rint)(x); }

real FUNCTION(fabs)(real x) { return real_of(magnitude(bits_of(x))); }
real FUNCTION(copysign)(real x, real y) { return real_of(magnitude(bits_of(x)) | (bits_of(y) & SIGN)); }

real FUNCTION(modf)(real x, real *whole) {
    *whole = FUNCTION(trunc)(x);
    return FUNCTION(copysign)(x == *whole ? 0 : x - *whole, x);
}

/* Reverses the order of the negative numbers, so that all are ordered as integers are, and -0 is less than 0. */
INLINE bits reflect(bits a) { return a ^ (bits)((signed_bits)a >> (WIDTH - 1)) >> 1; }

/* The NaNs lie at both ends of that order. `turn` carries those of one end round to the other. */
INLINE real extreme(real x, real y, int is_greatest) {
    bits turn = is_greatest ? HIDDEN - 1 : 1 - HIDDEN;
    signed_bits a = reflect(bits_of(x)) + turn, b = reflect(bits_of(y)) + turn;
    return real_of(reflect((is_greatest ? (a > b ? a : b) : (a < b ? a : b)) - turn));
}

real FUNCTION(fmin)(real x, real y) { return extreme(x, y, 0); }
real FUNCTION(fmax)(real x, real y) { return extreme(x, y, 1); }

real FUNCTION(fdim)(real x, real y) { return x <= y ? 0 : x - y; }

real FUNCTION(sqrt)(real x) {
    bits a = bits_of(x);
    if (RARELY(a - 1 >= INFINITE - 1)) {
        if (!is_negative(a) || !magnitude(a) || is_nan(a)) return x;
        /* Without a call, `errno` does not keep a loop off the array. */
        extern int __errno_numbers[];
        return __errno_numbers[__builtin_thread_index()] = EDOM, NAN;
    }
    int exponent = exponent_field(a);
    bits scaled = significand(a, &exponent);
    if (exponent & 1) scaled >>= 1;
    /* The root has one bit more than the result, and its remainder makes it exact. */
    bits root = estimate_root((uint64)scaled << (64 - WIDTH), WIDTH / 64) >> (61 - FRACTION_BITS);
    bits rest = (scaled << (2 * FRACTION_BITS + 4 - WIDTH)) - root * root;
    do {
        if (is_negative(rest)) rest += 2 * --root + 1;
        else if (rest > 2 * root) rest -= 2 * root++ + 1;
    } while (WIDTH == 64 && rest > 2 * root); /* No float's estimate is off by two. */
    return real_of(round_in_range(0, ((exponent + BIAS) >> 1) - 1, root << (GUARD_BITS - 1) | (rest != 0)));
}
