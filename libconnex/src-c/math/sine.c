/* provides: __sine sin sinf sinl cos cosf cosl tan tanf tanl sincos sincosf sincosl */
#include "extended.h"

/* The binary fraction of 2/pi, after two words of zeros. */
static const uint64 two_over_pi[] = {
    0, 0, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41,
    0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d, 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08,
};

static uint64 window(unsigned first_bit) {
    const uint64 *word = &two_over_pi[first_bit / 64];
    return word[0] << first_bit % 64 | word[1] >> 1 >> (63 - first_bit % 64);
}

/* Takes the nearest multiple of pi/2 out of `*angle`, and returns its quadrant. Only the bits of
 * 2/pi that decide the product's last two integer bits and first 126 fraction bits take part. */
static int reduce(extended *angle) {
    if (is_below(*angle, -1)) return 0;
    unsigned first = angle->exponent + 63;
    uint64 x = angle->digits, middle = window(first + 64), carried = high_product64(x, window(first + 128));
    uint64 low = x * middle + carried, high = x * window(first) + high_product64(x, middle) + (low < carried);
    int quadrant = (top_word(high) + (1 << 29)) >> 30, rounded_up = is_negative(high << 2);
    if (rounded_up) high = ~high, low = ~low;
    int negative = angle->negative;
    extended turn = add(__normalized(0, -64, high << 2), __normalized(0, -126, low));
    *angle = with_sign(multiply(turn, HALF_PI), negative ^ rounded_up);
    return negative ? -quadrant : quadrant;
}

extended __sine(int quadrant, extended angle) {
    extended z = negated(square(angle));
    extended result = quadrant & 1 ? series(z, __inverse_factorials, 2, 10)
                                   : multiply(angle, series(z, __inverse_factorials + 1, 2, 9));
    return quadrant & 2 ? negated(result) : result;
}

static double shifted_sine(double x, int quarters) {
    if (!is_finite(x)) return undefined_at(x);
    extended angle = extend(x);
    quarters += reduce(&angle);
    return finish(__sine(quarters, angle));
}

double sin(double x) { return shifted_sine(x, 0); }
double cos(double x) { return shifted_sine(x, 1); }

double tan(double x) {
    if (!is_finite(x)) return undefined_at(x);
    extended angle = extend(x);
    int quadrant = reduce(&angle);
    return finish(divide(__sine(quadrant, angle), __sine(quadrant + 1, angle)));
}

void sincos(double x, double *sine, double *cosine) { *sine = sin(x), *cosine = cos(x); }
void sincosf(float x, float *sine, float *cosine) { *sine = sinf(x), *cosine = cosf(x); }
void sincosl(long double x, long double *sine, long double *cosine) { *sine = sin(x), *cosine = cos(x); }

OTHER_TYPES(sin)
OTHER_TYPES(cos)
OTHER_TYPES(tan)
