/* provides: __extendsfdf2 __truncdfsf2 */
/* Between float and double. */
#define WIDTH 32
#include <bits/real.h>

enum { WIDE_SPECIAL = 0x7ff, WIDE_BIAS = 1023 };

uint64 __extendsfdf2(bits a) {
    int exponent = exponent_field(a);
    uint64 sign = (uint64)(a & SIGN) << 32;
    if (RARELY(exponent == SPECIAL)) return is_nan(a) ? 0x7ff8ull << 48 : sign | 0x7ff0ull << 48;
    if (!magnitude(a)) return sign;
    uint64 digits = (uint64)significand(a, &exponent) << 21;
    return (sign | (uint64)(exponent - BIAS + WIDE_BIAS - 1) << 52) + digits;
}

bits __truncdfsf2(uint64 a) {
    int exponent = a >> 52 & WIDE_SPECIAL;
    if (RARELY(exponent == WIDE_SPECIAL) && a << 12) return NOT_A_NUMBER;
    bits digits = ((bits)(a >> 21) | SIGN) >> 1 | ((bits)a << 10 != 0);
    return round_digits(a >> 32 & SIGN, exponent - WIDE_BIAS + BIAS - 1, digits);
}
