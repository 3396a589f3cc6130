/* provides: __power pow powf powl exp10 exp10f exp10l cbrt cbrtf cbrtl hypot hypotf hypotl */
#include "extended.h"
#include "logarithm.h"

/* So few bits that their product with a double is exact. */
enum { HEAD_BITS = 8 };

/* The exponent y log(x) can be near 2^10, so the logarithm needs more bits than an extended has.
 * It is kept as a short head and a tail. */
extended __power(extended x, extended y) {
    extended power = integer(take_power(&x)), excess = subtract(x, ONE), sum = add(x, ONE);
    extended s = divide(excess, sum), s_head = leading(s, HEAD_BITS);
    extended s_tail = divide(subtract(excess, multiply(s_head, sum)), sum);
    extended large = multiply(power, LN2_HEAD), middle = scaled(s_head, 1);
    extended small = add(scaled(add(s_tail, atanh_tail(add(s_head, s_tail))), 1), multiply(power, LN2_TAIL));
    extended head = leading(add(add(large, middle), small), HEAD_BITS);
    extended tail = add(add(subtract(large, head), middle), small);
    return __exponential(multiply(y, head), multiply(y, tail));
}

enum parity { FRACTION, EVEN, ODD };

static enum parity parity_of(extended y) {
    if (y.exponent < 0) return FRACTION;
    if (y.exponent > 62) return EVEN;
    uint64 from_units = y.digits << y.exponent;
    return from_units << 1 ? FRACTION : from_units ? ODD : EVEN;
}

/* By squaring, which is both faster and exact when the result is. */
static extended integer_power(extended x, int count) {
    extended result = ONE;
    for (unsigned left = count < 0 ? -count : count; left; left >>= 1, x = square(x))
        if (left & 1) result = multiply(result, x);
    return count < 0 ? divide(ONE, result) : result;
}

double pow(double x, double y) {
    if (is_zero(y) || bits_of(x) == bits_of(1)) return 1;
    if (is_nan(bits_of(x)) || is_nan(bits_of(y))) return NAN;
    if (!is_finite(y)) return !against_one(x) ? 1 : (against_one(x) < 0) == sign_of(y) ? INFINITY : 0;
    extended exponent = extend(y), base = absolute(extend(x));
    enum parity parity = parity_of(exponent);
    int negative = sign_of(x) && parity == ODD;
    if (is_zero(x) && sign_of(y)) return pole(negative);
    if (is_zero(x) || !is_finite(x)) return real_of((negative ? SIGN : 0) | (is_zero(x) || sign_of(y) ? 0 : INFINITE));
    if (sign_of(x) && parity == FRACTION) return undefined_at(x);
    int is_small_integer = parity != FRACTION && is_below(exponent, 5);
    return finish(with_sign(is_small_integer ? integer_power(base, nearest(exponent)) : __power(base, exponent), negative));
}

double exp10(double x) { return pow(10, x); }

double cbrt(double x) {
    if (!is_finite(x) || is_zero(x)) return x;
    extended size = absolute(extend(x)), third = {0xaaaaaaaaaaaaaaab, -2};
    int power = size.exponent / 3;
    extended root = __exponential(multiply(__logarithm(scaled(size, -3 * power)), third), ZERO);
    return finish(with_sign(scaled(root, power), sign_of(x)));
}

double hypot(double x, double y) {
    if (!is_finite(x) || !is_finite(y)) return isinf(x) || isinf(y) ? INFINITY : NAN;
    return finish(square_root(add(square(extend(x)), square(extend(y)))));
}

OTHER_TYPES_OF_TWO(pow)
OTHER_TYPES(exp10)
OTHER_TYPES(cbrt)
OTHER_TYPES_OF_TWO(hypot)
