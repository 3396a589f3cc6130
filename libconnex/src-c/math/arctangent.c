/* provides: atan atanf atanl atan2 atan2f atan2l asin asinf asinl acos acosf acosl */
#include "extended.h"

/* Of 0, 1/4, 1/2, 3/4 and 1. */
static const extended arctangents[] = {
    {0}, {0xfadbafc96406eb15, -3}, {0xed63382b0dda7b45, -2}, {0xa4bc7d1934f70924, -1}, {0xc90fdaa22168c235, -1},
};

/* For a slope from 0 to 1: atan(t) = atan(c) + atan((t - c) / (1 + t c)), with c the nearest quarter. */
static extended of_gentle_slope(extended slope) {
    int quarters = nearest(scaled(slope, 2));
    if (quarters) {
        extended known = scaled(integer(quarters), -2);
        slope = divide(subtract(slope, known), add(ONE, multiply(slope, known)));
    }
    return add(arctangents[quarters], multiply(slope, series(negated(square(slope)), __inverse_odds, 1, 10)));
}

/* The angle of the point (x, y). */
static double angle(extended y, extended x) {
    extended rise = absolute(y), run = absolute(x), result = ZERO;
    if (rise.digits) {
        int is_steep = !subtract(rise, run).negative;
        result = is_steep ? subtract(HALF_PI, of_gentle_slope(divide(run, rise))) : of_gentle_slope(divide(rise, run));
    }
    if (x.negative) result = subtract(scaled(HALF_PI, 1), result);
    return finish(with_sign(result, y.negative));
}

/* Beside an infinity, every finite number is as good as zero. */
static extended direction(double x) { return with_sign(is_finite(x) ? ZERO : ONE, sign_of(x)); }

double atan2(double y, double x) {
    if (is_nan(bits_of(x)) || is_nan(bits_of(y))) return NAN;
    return is_finite(x) && is_finite(y) ? angle(extend(y), extend(x)) : angle(direction(y), direction(x));
}

double atan(double x) { return atan2(x, 1); }

/* sqrt(1 - x^2) */
static extended other_side(extended x) { return absolute(square_root(multiply(subtract(ONE, x), add(ONE, x)))); }

double asin(double x) { return against_one(x) > 0 ? undefined_at(x) : angle(extend(x), other_side(extend(x))); }
double acos(double x) { return against_one(x) > 0 ? undefined_at(x) : angle(other_side(extend(x)), extend(x)); }

OTHER_TYPES(atan)
OTHER_TYPES_OF_TWO(atan2)
OTHER_TYPES(asin)
OTHER_TYPES(acos)
