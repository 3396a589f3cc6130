/* Exponents, remainders and the fused multiply-add, for the format that WIDTH picks. */
#include <bits/real.h>
#include <errno.h>
#include <math.h>

INLINE int is_ordinary(bits a) { return magnitude(a) - 1 < INFINITE - 1; }

/* An ordinary number's magnitude is the result, whose top bit is set, times 2^`*exponent`. */
static uint64 unpack(real x, int *exponent) {
    *exponent = exponent_field(bits_of(x));
    uint64 digits = (uint64)significand(bits_of(x), exponent) << (64 - WIDTH);
    *exponent -= BIAS + 63;
    return digits;
}

static real pack(int negative, int exponent, uint64 digits) {
    bits result = HELPER(pack, )(negative, exponent, digits);
    if (digits && !is_ordinary(result)) errno = ERANGE;
    return real_of(result);
}

real FUNCTION(ldexp)(real x, int power) {
    enum { FAR = 4 * BIAS };
    if (!is_ordinary(bits_of(x))) return x;
    int exponent;
    uint64 digits = unpack(x, &exponent);
    return pack(is_negative(bits_of(x)), exponent + (power > FAR ? FAR : power < -FAR ? -FAR : power), digits);
}

real FUNCTION(scalbn)(real x, int power) { return FUNCTION(ldexp)(x, power); }
real FUNCTION(scalbln)(real x, long power) { return FUNCTION(ldexp)(x, power); }

int FUNCTION(ilogb)(real x) {
    if (!is_ordinary(bits_of(x))) return errno = EDOM, isinf(x) ? __INT_MAX__ : FP_ILOGB0;
    int exponent;
    unpack(x, &exponent);
    return exponent + 63;
}

real FUNCTION(logb)(real x) {
    if (x == 0) return errno = ERANGE, -INFINITY;
    return is_ordinary(bits_of(x)) ? FUNCTION(ilogb)(x) : x * x;
}

real FUNCTION(frexp)(real x, int *power) {
    *power = is_ordinary(bits_of(x)) ? FUNCTION(ilogb)(x) + 1 : 0;
    return FUNCTION(ldexp)(x, -*power);
}

real FUNCTION(nexttoward)(real x, long double y) {
    if (isunordered(x, y)) return NAN;
    if (x == y) return y;
    bits a = bits_of(x);
    if (!magnitude(a)) return real_of(y < 0 ? SIGN | 1 : 1);
    return real_of((x < y) != is_negative(a) ? a + 1 : a - 1);
}

real FUNCTION(nextafter)(real x, real y) { return FUNCTION(nexttoward)(x, y); }
real FUNCTION(nan)(const char *payload) { return (void)payload, NAN; }

/* x less the multiple of y that is nearest, or else next toward zero. Gives the multiple's low bits too. */
static real reduce(real x, real y, int to_nearest, int *multiple) {
    *multiple = 0;
    if (isunordered(x, y)) return NAN;
    if (isinf(x) || y == 0) return errno = EDOM, NAN;
    if (isinf(y) || x == 0) return x;
    int exponent, lower, negative = is_negative(bits_of(x));
    bits rest = unpack(x, &exponent) >> (66 - WIDTH), divisor = unpack(y, &lower) >> (66 - WIDTH);
    if (exponent < lower - 1) return x;
    if (exponent < lower) divisor <<= 1, lower--;
    unsigned quotient = 0;
    for (;; exponent--, rest <<= 1, quotient <<= 1) {
        if (rest >= divisor) rest -= divisor, quotient++;
        if (exponent == lower) break;
    }
    if (to_nearest && 2 * rest + (quotient & 1) > divisor) rest = divisor - rest, quotient++, negative = !negative;
    *multiple = is_negative(bits_of(x) ^ bits_of(y)) ? -(int)(quotient & __INT_MAX__) : (int)(quotient & __INT_MAX__);
    return pack(negative, exponent + 66 - WIDTH, rest);
}

real FUNCTION(remquo)(real x, real y, int *multiple) { return reduce(x, y, 1, multiple); }
real FUNCTION(remainder)(real x, real y) { return reduce(x, y, 1, &(int){0}); }
real FUNCTION(fmod)(real x, real y) { return reduce(x, y, 0, &(int){0}); }

/* (`high` + `low` / 2^64) * 2^`exponent`. A set lowest bit can stand for more that follow. */
struct wide {
    uint64 high, low;
    int exponent, negative;
};

static void raise_exponent(struct wide *x, int exponent) {
    if (exponent - x->exponent > 127) x->high = 0, x->low = 1, x->exponent = exponent;
    for (; x->exponent < exponent; x->exponent++) x->low = x->high << 63 | x->low >> 1 | (x->low & 1), x->high >>= 1;
}

real FUNCTION(fma)(real x, real y, real z) {
    if (!is_ordinary(bits_of(x)) || !is_ordinary(bits_of(y))) return x * y + z;
    if (!is_ordinary(bits_of(z))) return z == 0 ? x * y : z;
    int left, right, added;
    uint64 a = unpack(x, &left) >> 1, b = unpack(y, &right), c = unpack(z, &added) >> 1;
    struct wide sum = {high_product64(a, b), a * b, left + right + 65, is_negative(bits_of(x) ^ bits_of(y))};
    struct wide part = {c, 0, added + 1, is_negative(bits_of(z))};
    raise_exponent(&sum, part.exponent);
    raise_exponent(&part, sum.exponent);
    if (sum.negative != part.negative) part.low = -part.low, part.high = ~part.high + !part.low;
    sum.low += part.low;
    sum.high += part.high + (sum.low < part.low);
    if (sum.negative != part.negative && sum.high >> 63)
        sum.low = -sum.low, sum.high = ~sum.high + !sum.low, sum.negative = part.negative;
    if (!(sum.high | sum.low)) return 0;
    for (; !(sum.high >> 60); sum.exponent--) sum.high = sum.high << 1 | sum.low >> 63, sum.low <<= 1;
    return pack(sum.negative, sum.exponent, sum.high | (sum.low != 0));
}
