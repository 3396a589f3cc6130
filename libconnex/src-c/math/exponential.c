/* provides: __exponential __exponential_minus_one exp expf expl exp2 exp2f exp2l expm1 expm1f expm1l
 * sinh sinhf sinhl cosh coshf coshl tanh tanhf tanhl */
#include "extended.h"

/* e^x leaves every format long before |x| reaches 2 to this power. */
enum { FAR = 14 };

/* e^x - 1, for |x| up to half of log(2). */
static extended near_zero(extended x) { return multiply(x, series(x, __inverse_factorials + 1, 1, 14)); }

static extended out_of_range(int negative) { return POWER_OF_TWO(negative ? -(1 << FAR) : 1 << FAR); }

extended __exponential(extended head, extended tail) {
    extended whole = add(head, tail);
    if (!is_below(whole, FAR)) return out_of_range(whole.negative);
    int power = nearest(multiply(whole, LOG2_E));
    extended steps = integer(power);
    extended rest = add(subtract(head, multiply(steps, LN2_HEAD)), subtract(tail, multiply(steps, LN2_TAIL)));
    return scaled(add(ONE, near_zero(rest)), power);
}

extended __exponential_minus_one(extended x) {
    return is_below(x, -2) ? near_zero(x) : subtract(__exponential(x, ZERO), ONE);
}

/* What exp gives for an infinity or a NaN. */
static double limit(double x) { return x == -INFINITY ? 0 : x; }

double exp(double x) { return is_finite(x) ? finish(__exponential(extend(x), ZERO)) : limit(x); }
double expm1(double x) { return is_finite(x) ? finish(__exponential_minus_one(extend(x))) : limit(x) - 1; }

double exp2(double x) {
    if (!is_finite(x)) return limit(x);
    extended whole = extend(x);
    if (!is_below(whole, FAR)) return finish(out_of_range(whole.negative));
    int power = nearest(whole);
    return finish(scaled(add(ONE, near_zero(multiply(subtract(whole, integer(power)), LN2))), power));
}

double sinh(double x) {
    if (!is_finite(x)) return x;
    extended growth = __exponential_minus_one(absolute(extend(x)));
    return finish(with_sign(scaled(add(growth, divide(growth, add(growth, ONE))), -1), sign_of(x)));
}

double cosh(double x) {
    if (!is_finite(x)) return fabs(x);
    extended growth = __exponential(extend(x), ZERO);
    return finish(scaled(add(growth, divide(ONE, growth)), -1));
}

double tanh(double x) {
    if (is_nan(bits_of(x))) return x;
    extended growth = __exponential_minus_one(scaled(absolute(extend(x)), 1));
    return finish(with_sign(divide(growth, add(growth, POWER_OF_TWO(1))), sign_of(x)));
}

OTHER_TYPES(exp)
OTHER_TYPES(exp2)
OTHER_TYPES(expm1)
OTHER_TYPES(sinh)
OTHER_TYPES(cosh)
OTHER_TYPES(tanh)
