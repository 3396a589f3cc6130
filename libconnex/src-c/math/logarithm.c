/* provides: __logarithm __logarithm_of_one_plus log logf logl log2 log2f log2l log10 log10f log10l
 * log1p log1pf log1pl asinh asinhf asinhl acosh acoshf acoshl atanh atanhf atanhl */
#include "extended.h"
#include "logarithm.h"

#define LOG10_E ((extended){0xde5bd8a937287195, -2})

static extended near_one(extended excess) {
    extended s = divide(excess, add(excess, POWER_OF_TWO(1)));
    return scaled(add(s, atanh_tail(s)), 1);
}

extended __logarithm(extended x) {
    int power = take_power(&x);
    return add(multiply(integer(power), LN2), near_one(subtract(x, ONE)));
}

extended __logarithm_of_one_plus(extended x) { return is_below(x, -2) ? near_one(x) : __logarithm(add(ONE, x)); }

static double logarithm_times(double x, extended factor) {
    if (is_zero(x)) return pole(1);
    if (sign_of(x)) return undefined_at(x);
    if (!is_finite(x)) return x;
    return against_one(x) ? finish(multiply(__logarithm(extend(x)), factor)) : 0;
}

double log(double x) { return logarithm_times(x, ONE); }
double log2(double x) { return logarithm_times(x, LOG2_E); }
double log10(double x) { return logarithm_times(x, LOG10_E); }

double log1p(double x) {
    if (sign_of(x) && against_one(x) >= 0) return against_one(x) ? undefined_at(x) : pole(1);
    return is_finite(x) && !is_zero(x) ? finish(__logarithm_of_one_plus(extend(x))) : x;
}

double asinh(double x) {
    if (!is_finite(x)) return x;
    extended size = absolute(extend(x)), squared = square(size);
    extended excess = add(size, divide(squared, add(ONE, square_root(add(ONE, squared)))));
    return finish(with_sign(__logarithm_of_one_plus(excess), sign_of(x)));
}

double acosh(double x) {
    if (sign_of(x) || against_one(x) < 0) return undefined_at(x);
    if (!is_finite(x)) return x;
    extended excess = subtract(extend(x), ONE);
    return finish(__logarithm_of_one_plus(add(excess, square_root(multiply(excess, add(extend(x), ONE))))));
}

double atanh(double x) {
    if (against_one(x) >= 0) return against_one(x) ? undefined_at(x) : pole(sign_of(x));
    extended size = absolute(extend(x)), excess = divide(scaled(size, 1), subtract(ONE, size));
    return finish(with_sign(scaled(__logarithm_of_one_plus(excess), -1), sign_of(x)));
}

OTHER_TYPES(log)
OTHER_TYPES(log2)
OTHER_TYPES(log10)
OTHER_TYPES(log1p)
OTHER_TYPES(asinh)
OTHER_TYPES(acosh)
OTHER_TYPES(atanh)
