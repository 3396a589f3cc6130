/* The four operations and the comparisons, for the format that WIDTH picks. */
#include <bits/real.h>

bits HELPER(round_extreme, )(bits sign, int exponent, bits digits) {
    if (exponent > 0) return sign | INFINITE;
    return exponent <= -WIDTH ? sign : round_in_range(sign, 0, shift_sticky(digits, -exponent));
}

bits HELPER(add, 3)(bits a, bits b) {
    if (magnitude(a) < magnitude(b)) {
        bits larger = b;
        b = a, a = larger;
    }
    int exponent = exponent_field(a), smaller = exponent_field(b);
    bits x = normal_significand(a) >> 2, y = normal_significand(b) >> 2;
    if (RARELY(exponent == SPECIAL)) return is_nan(a) || (a ^ b) == SIGN ? NOT_A_NUMBER : a;
    if (RARELY(!smaller)) {
        if (!magnitude(b)) return magnitude(a) ? a : a & b;
        y -= SIGN >> 2, smaller = 1;
        if (!exponent) x -= SIGN >> 2, exponent = 1;
    }
    int distance = exponent - smaller;
    if (RARELY(distance > FRACTION_BITS + 2)) return a;
    y = shift_sticky(y, distance);

    if (is_negative(a ^ b)) x -= y;
    else x += y;
    if (!(top_word(x) >> 30)) {
        x <<= 1, exponent--;
        if (!(top_word(x) >> 30)) {
            if (RARELY(!x)) return 0;
            while (RARELY(!(top_word(x) >> 25))) x <<= 6, exponent -= 6;
            while (!(top_word(x) >> 30)) x <<= 1, exponent--;
        }
    }
    return round_digits(a & SIGN, exponent, x);
}

bits HELPER(sub, 3)(bits a, bits b) { return HELPER(add, 3)(a, b ^ SIGN); }

INLINE int is_unusual(int exponent) { return (unsigned)(exponent - 1) >= SPECIAL - 1; }

/* `x` and `y` have their top bits set. */
INLINE bits multiply(bits sign, int exponents, bits x, bits y) {
    y >>= 1;
    bits digits = (WIDTH == 32 ? high_product32(x, y) : high_product64(x, y)) | (x * y != 0);
    int exponent = exponents - BIAS;
    if (!(top_word(digits) >> 30)) digits <<= 1, exponent--;
    return round_digits(sign, exponent, digits);
}

/* Long division, a digit being as many bits as the reciprocal is good for. No digit is too large,
 * so what is missing stays in the remainder. */
INLINE bits divide(bits sign, int exponents, bits x, bits y) {
    enum { DIGITS = WIDTH / 32, DIGIT_BITS = (FRACTION_BITS + 2) / DIGITS };
    unsigned inverse = reciprocal(top_word(y));
    int exponent = exponents + BIAS - 1;
    bits rest = x >> EXPONENT_BITS, divisor = y >> EXPONENT_BITS, quotient = 0;
    if (rest < divisor) rest <<= 1, exponent--;
    for (int i = 0; i < DIGITS; i++) {
        unsigned digit = high_product32(top_word(rest << (EXPONENT_BITS - 2)), inverse) >> (29 - DIGIT_BITS);
        quotient = (quotient << DIGIT_BITS) + digit;
        rest = (rest << DIGIT_BITS) - digit * divisor;
    }
    for (; rest >= divisor; rest -= divisor) quotient++;
    return round_digits(sign, exponent, quotient << (GUARD_BITS - 2) | (rest != 0));
}

/* A product or quotient of which an operand is zero, subnormal, infinite or a NaN. */
__attribute__((noinline)) static bits scale_unusual(bits a, bits b, int divides) {
    bits sign = (a ^ b) & SIGN;
    int left = exponent_field(a), right = exponent_field(b);
    int vanishes = !magnitude(a) || (divides ? right == SPECIAL : !magnitude(b));
    int explodes = left == SPECIAL || (divides ? !magnitude(b) : right == SPECIAL);
    if (is_nan(a) || is_nan(b) || (vanishes && explodes)) return NOT_A_NUMBER;
    if (vanishes || explodes) return explodes ? sign | INFINITE : sign;
    bits x = significand(a, &left), y = significand(b, &right);
    return divides ? divide(sign, left - right, x, y) : multiply(sign, left + right, x, y);
}

bits HELPER(mul, 3)(bits a, bits b) {
    int left = exponent_field(a), right = exponent_field(b);
    if (RARELY(is_unusual(left) | is_unusual(right))) return scale_unusual(a, b, 0);
    return multiply((a ^ b) & SIGN, left + right, normal_significand(a), normal_significand(b));
}

bits HELPER(div, 3)(bits a, bits b) {
    int left = exponent_field(a), right = exponent_field(b);
    if (RARELY(is_unusual(left) | is_unusual(right))) return scale_unusual(a, b, 1);
    return divide((a ^ b) & SIGN, left - right, normal_significand(a), normal_significand(b));
}

int HELPER(unord, 2)(bits a, bits b) { return is_nan(a) | is_nan(b); }

/* Each of these compares with zero as `a` does with `b`; a NaN makes it positive. */
int HELPER(lt, 2)(bits a, bits b) {
    if (RARELY(is_nan(a) | is_nan(b))) return 1;
    if (!is_negative(a | b)) return (a > b) - (a < b);
    return magnitude(a | b) ? (a < b) - (a > b) : 0;
}

int HELPER(le, 2)(bits a, bits b) { return HELPER(lt, 2)(a, b); }
int HELPER(eq, 2)(bits a, bits b) { return a == b ? is_nan(a) : magnitude(a | b) != 0; }
int HELPER(ne, 2)(bits a, bits b) { return HELPER(eq, 2)(a, b); }
