/* provides: __mulsi3 __divsi3 __modsi3 */
/* Multiplication and division for descriptions that remove those instructions. */

unsigned __mulsi3(unsigned a, unsigned b) {
    unsigned product = 0;
    for (; b; a <<= 1, b >>= 1)
        if (b & 1) product += a;
    return product;
}

static unsigned magnitude(int value) { return value < 0 ? -(unsigned)value : (unsigned)value; }

/* Leaves the remainder in `rest`. */
static unsigned divide(unsigned *rest, unsigned divisor) {
    if (!divisor) __builtin_trap();
    unsigned quotient = 0, bit = 1;
    for (; divisor < *rest && (int)divisor > 0; bit <<= 1) divisor <<= 1;
    for (; bit; bit >>= 1, divisor >>= 1)
        if (*rest >= divisor) *rest -= divisor, quotient |= bit;
    return quotient;
}

int __divsi3(int dividend, int divisor) {
    unsigned rest = magnitude(dividend), quotient = divide(&rest, magnitude(divisor));
    return (dividend ^ divisor) < 0 ? -quotient : quotient;
}

int __modsi3(int dividend, int divisor) {
    unsigned rest = magnitude(dividend);
    divide(&rest, magnitude(divisor));
    return dividend < 0 ? -rest : rest;
}
