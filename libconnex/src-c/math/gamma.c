/* provides: tgamma tgammaf tgammal lgamma lgammaf lgammal signgam */
#include "extended.h"

#define ROOT_OF_TWO_PI ((extended){0xa06c98ffb1382cb3, 1})

/* The Bernoulli numbers B(2n), each over 2n (2n - 1), without their alternating signs. */
static const uint64 stirling[] = {
    SIGN / 12, SIGN / 360, SIGN / 1260, SIGN / 1680, SIGN / 1188, SIGN / 360360 * 691, SIGN / 156, SIGN / 122400 * 3617,
};

int signgam;

/* What log(gamma(x)) has beyond Stirling's formula, for x from 16 up. */
static extended correction(extended x) {
    extended inverse = divide(ONE, x);
    return multiply(inverse, series(negated(square(inverse)), stirling, 1, 8));
}

/* For x between 0 and 2^9. */
static extended gamma_of(extended x) {
    extended product = ONE, raised = x;
    for (int step = 1; is_below(raised, 4); step++) {
        product = multiply(product, raised);
        raised = add(x, integer(step));
    }
    extended power = __power(raised, subtract(raised, POWER_OF_TWO(-1)));
    extended decay = __exponential(negated(raised), correction(raised));
    return divide(multiply(multiply(power, decay), ROOT_OF_TWO_PI), product);
}

static extended log_gamma_of(extended x) {
    if (is_below(x, 4)) return __logarithm(gamma_of(x));
    extended main = subtract(multiply(subtract(x, POWER_OF_TWO(-1)), __logarithm(x)), x);
    return add(main, add(__logarithm(ROOT_OF_TWO_PI), correction(x)));
}

/* gamma(x) gamma(-x) = -pi / (x sin(pi x)), for an x that is not an integer. */
static extended reflection(double x) {
    extended quarters = scaled(extend(fmod(x, 2)), 1);
    int quadrant = nearest(quarters);
    extended sine = __sine(quadrant, multiply(subtract(quarters, integer(quadrant)), HALF_PI));
    return negated(divide(scaled(HALF_PI, 1), multiply(extend(x), sine)));
}

static int is_pole(double x) { return x <= 0 && x == floor(x); }

double tgamma(double x) {
    if (is_pole(x)) return is_zero(x) ? pole(sign_of(x)) : undefined_at(x);
    if (!is_finite(x)) return x;
    extended size = absolute(extend(x)), result = is_below(size, 9) ? gamma_of(size) : POWER_OF_TWO(4096);
    return finish(sign_of(x) ? divide(reflection(x), result) : result);
}

double lgamma(double x) {
    signgam = is_zero(x) && sign_of(x) ? -1 : 1;
    if (!is_finite(x)) return fabs(x);
    if (is_pole(x)) return pole(0);
    if (x == 1 || x == 2) return 0;
    extended result = log_gamma_of(absolute(extend(x)));
    if (!sign_of(x)) return finish(result);
    extended product = reflection(x);
    if (product.negative) signgam = -1;
    return finish(subtract(__logarithm(absolute(product)), result));
}

OTHER_TYPES(tgamma)
OTHER_TYPES(lgamma)
