/* Between integers and the format that WIDTH picks. A value too large for an integer saturates, and
 * a NaN becomes 0. */
#include <bits/real.h>

bits HELPER(pack, )(int negative, int exponent, uint64 digits) {
    bits sign = negative ? SIGN : 0;
    if (!digits) return sign;
    if (!(digits >> 63)) {
        int shift = __builtin_clzll(digits);
        digits <<= shift, exponent -= shift;
    }
    bits kept = digits >> (65 - WIDTH) | (digits << (WIDTH - 1) != 0);
    return round_digits(sign, exponent + 62 + BIAS, kept);
}

INLINE bits from_word(bits sign, unsigned value) {
    if (!value) return 0;
    int shift = __builtin_clz(value), exponent = 30 + BIAS - shift;
    bits digits = (bits)(value << shift) << (WIDTH - 32);
    if (WIDTH == 64) return (sign | (bits)exponent << FRACTION_BITS) + (digits >> EXPONENT_BITS);
    return round_in_range(sign, exponent, digits >> 1 | (digits & 1));
}

bits HELPER(floatunsi, )(unsigned value) { return from_word(0, value); }
bits HELPER(floatsi, )(int value) { return from_word(value < 0 ? SIGN : 0, value < 0 ? -(unsigned)value : value); }
bits HELPER(floatundi, )(uint64 value) { return HELPER(pack, )(0, 0, value); }
bits HELPER(floatdi, )(long long value) { return HELPER(pack, )(value < 0, 0, value < 0 ? -(uint64)value : value); }

/* Defines the conversions to one width of integer. */
#define TO_INTEGERS(suffix, type, width, leading_digits)                          \
    unsigned type HELPER(fixuns, suffix)(bits a) {                                \
        int power = exponent_field(a) - BIAS;                                     \
        if (power < 0 || is_negative(a)) return 0;                                \
        if (RARELY(power >= width)) return is_nan(a) ? 0 : -1;                    \
        return (leading_digits) >> (width - 1 - power);                           \
    }                                                                             \
    type HELPER(fix, suffix)(bits a) {                                            \
        int power = exponent_field(a) - BIAS;                                     \
        if (power < 0) return 0;                                                  \
        unsigned type whole = (unsigned type)-1 / 2;                              \
        if (RARELY(power >= width - 1)) return is_nan(a) ? 0 : whole + is_negative(a); \
        whole = (leading_digits) >> (width - 1 - power);                          \
        return is_negative(a) ? -whole : whole;                                   \
    }

TO_INTEGERS(si, int, 32, top_word(normal_significand(a)))
TO_INTEGERS(di, long long, 64, (uint64)normal_significand(a) << (64 - WIDTH))
