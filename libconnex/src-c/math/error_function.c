/* provides: erf erff erfl erfc erfcf erfcl */
#include "extended.h"

#define INVERSE_ROOT_OF_PI ((extended){0x906eba8214db688d, -1})

/* x e^(-x^2) / sqrt(pi). The square of half of x's bits is exact. */
static extended weight(extended x) {
    extended head = leading(x, 26);
    extended bell = __exponential(negated(square(head)), multiply(subtract(head, x), add(head, x)));
    return multiply(multiply(x, bell), INVERSE_ROOT_OF_PI);
}

/* erf(x), as the sum of (2x^2)^n / (1 * 3 * ... * (2n + 1)). */
static extended by_series(extended x) {
    extended ratio = scaled(square(x), 1), term = ONE, sum = ONE;
    for (int odd = 3; !is_below(term, -63); odd += 2) {
        term = divide(multiply(term, ratio), integer(odd));
        sum = add(sum, term);
    }
    return scaled(multiply(weight(x), sum), 1);
}

/* erfc(x) for x from 1 up, as a continued fraction. */
static extended by_fraction(extended x) {
    extended z = square(x), rest = ZERO;
    for (int n = 6 + (is_below(z, 8) ? 140 >> z.exponent : 0); n > 0; n--) {
        extended below = subtract(add(z, scaled(integer(4 * n + 1), -1)), rest);
        rest = divide(scaled(integer(n * (2 * n - 1)), -1), below);
    }
    return divide(weight(x), subtract(add(z, POWER_OF_TWO(-1)), rest));
}

double erf(double x) {
    if (is_nan(bits_of(x))) return x;
    extended size = absolute(extend(x));
    return finish(with_sign(is_below(size, 1) ? by_series(size) : subtract(ONE, by_fraction(size)), sign_of(x)));
}

double erfc(double x) {
    if (!is_finite(x)) return 1 - erf(x);
    if (against_one(x) < 0) return finish(subtract(ONE, by_series(extend(x))));
    extended beyond = by_fraction(absolute(extend(x)));
    return finish(sign_of(x) ? subtract(POWER_OF_TWO(1), beyond) : beyond);
}

OTHER_TYPES(erf)
OTHER_TYPES(erfc)
