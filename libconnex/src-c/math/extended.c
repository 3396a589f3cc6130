/* provides: __extended_add __extended_multiply __extended_divide __extended_root __extended_series
 * __extend __normalized __finish __finish_float __inverse_factorials __inverse_odds */
#include "extended.h"
#include "root.h"

const uint64 __inverse_factorials[] = {
    SIGN, SIGN, SIGN / 2, SIGN / 6, SIGN / 24, SIGN / 120, SIGN / 720, SIGN / 5040, SIGN / 40320,
    SIGN / 362880, SIGN / 3628800, SIGN / 39916800, SIGN / 479001600, SIGN / 6227020800,
    SIGN / 87178291200, SIGN / 1307674368000, SIGN / 20922789888000, SIGN / 355687428096000,
    SIGN / 6402373705728000,
};

const uint64 __inverse_odds[] = {
    SIGN,      SIGN / 3,  SIGN / 5,  SIGN / 7,  SIGN / 9,  SIGN / 11, SIGN / 13,
    SIGN / 15, SIGN / 17, SIGN / 19, SIGN / 21, SIGN / 23, SIGN / 25,
};

INLINE extended normalized(int negative, int exponent, uint64 digits) {
    if (!is_negative(digits)) {
        int shift = is_negative(digits << 1) ? 1 : digits ? leading_zeros(digits) : 0;
        digits <<= shift, exponent -= shift;
    }
    return (extended){digits, exponent, negative};
}

extended __normalized(int negative, int exponent, uint64 digits) { return normalized(negative, exponent + 63, digits); }

extended extend(double x) {
    int exponent = exponent_field(bits_of(x));
    uint64 digits = is_zero(x) ? 0 : significand(bits_of(x), &exponent);
    return (extended){digits, exponent - BIAS, sign_of(x)};
}

double finish(extended x) {
    double result = real_of(__packdf(x.negative, x.exponent - 63, x.digits));
    if (!is_finite(result) || (is_zero(result) && x.digits)) errno = ERANGE;
    return result;
}

float __finish_float(double x) {
    float result = x;
    unsigned size = (union { float real; unsigned word; }){result}.word << 1;
    if (size == 0xff000000 ? is_finite(x) : !size && !is_zero(x)) errno = ERANGE;
    return result;
}

extended add(extended a, extended b) {
    if (!b.digits) return a;
    if (!a.digits) return b;
    int is_smaller = a.exponent < b.exponent || (a.exponent == b.exponent && a.digits < b.digits);
    const extended *large = is_smaller ? &b : &a, *small = is_smaller ? &a : &b;
    int distance = large->exponent - small->exponent;
    uint64 part = distance < 64 ? small->digits >> distance : 0, sum = large->digits + part;
    if (a.negative != b.negative) return normalized(large->negative, large->exponent, large->digits - part);
    if (sum >= part) return (extended){sum, large->exponent, a.negative};
    return (extended){SIGN | sum >> 1, large->exponent + 1, a.negative};
}

extended multiply(extended a, extended b) {
    extended product = {high_product64(a.digits, b.digits), a.exponent + b.exponent + 1, a.negative ^ b.negative};
    if (!is_negative(product.digits)) product.digits <<= 1, product.exponent--;
    return product;
}

extended divide(extended a, extended b) {
    uint64 inverse = (uint64)reciprocal(top_word(b.digits)) << 32;
    inverse += high_product64(inverse, ~high_product64(inverse, b.digits) << 1);
    uint64 quotient = high_product64(a.digits, inverse);
    int rest = (a.digits >> 1) - high_product64(quotient, b.digits) - 1;
    if (rest > 0) quotient += high_product32(2 * rest, top_word(inverse));
    return normalized(a.negative ^ b.negative, a.exponent - b.exponent, quotient);
}

extended square_root(extended x) {
    if (!x.digits) return x;
    return normalized(0, (x.exponent >> 1) + 1, estimate_root(x.exponent & 1 ? x.digits : x.digits >> 1, 2));
}

extended series(extended z, const uint64 *coefficients, int step, int terms) {
    uint64 factor = is_below(z, -64) ? 0 : z.digits >> (-1 - z.exponent);
    const uint64 *next = coefficients + step * (terms - 1);
    uint64 sum = *next;
    while (next != coefficients) {
        next -= step;
        sum = z.negative ? *next - high_product64(sum, factor) : *next + high_product64(sum, factor);
    }
    return normalized(0, 0, sum);
}
