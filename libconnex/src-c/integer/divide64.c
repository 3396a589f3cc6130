/* provides: __udivdi3 __umoddi3 __divdi3 __moddi3 */
/* 64-bit division: long division in 16-bit digits, with the divisor's top bit set so that each
 * estimated digit is at most two too large. */

typedef unsigned long long uint64;

/* One digit of (`*rest` << 16 | `next`) / `divisor`, where `*rest` < `divisor`. */
static inline unsigned next_digit(unsigned *rest, unsigned next, unsigned divisor) {
    unsigned top = divisor >> 16, digit = *rest / top;
    unsigned available = (*rest - digit * top) << 16 | next, needed = digit * (divisor & 0xffff);
    *rest = available - needed;
    if (available < needed) {
        digit--, *rest += divisor;
        if (*rest >= divisor) digit--, *rest += divisor;
    }
    return digit;
}

/* `*rest`:`low` / `divisor`, where `*rest` < `divisor` and the divisor's top bit is set. */
static inline unsigned divide_normalized(unsigned *rest, unsigned low, unsigned divisor) {
    unsigned upper = next_digit(rest, low >> 16, divisor);
    return upper << 16 | next_digit(rest, low & 0xffff, divisor);
}

/* The quotient by 2^32 or more fits a word, and the divisor's leading 32 bits give it to within one. */
__attribute__((noinline)) static unsigned divide_by_long(uint64 dividend, uint64 divisor) {
    if (dividend < divisor) return 0;
    int shift = __builtin_clz(divisor >> 32);
    unsigned rest = dividend >> 33, estimate = divide_normalized(&rest, dividend >> 1, divisor << shift >> 32) >> (31 - shift);
    estimate -= estimate != 0;
    return estimate + (dividend - estimate * divisor >= divisor);
}

/* The usual case calls nothing, not even to count zeros, and so needs no frame. */
__attribute__((always_inline)) static inline uint64 divide_by_word(uint64 dividend, unsigned divisor, unsigned *rest) {
    unsigned high = dividend >> 32, low = dividend, upper = 0;
    if (!high) return *rest = low % divisor, low / divisor;
    if (high >= divisor) upper = high / divisor, high -= upper * divisor;
    if (divisor <= 0xffff) {
        unsigned first = high << 16 | low >> 16, middle = first / divisor;
        unsigned second = (first - middle * divisor) << 16 | (low & 0xffff);
        return *rest = second % divisor, (uint64)upper << 32 | (middle << 16 | second / divisor);
    }
    int shift = 0;
    if (!(divisor >> 24)) divisor <<= 8, shift = 8;
    if (!(divisor >> 28)) divisor <<= 4, shift += 4;
    while ((int)divisor >= 0) divisor <<= 1, shift++;
    high = high << shift | low >> 1 >> (31 - shift);
    low = divide_normalized(&high, low << shift, divisor);
    return *rest = high >> shift, (uint64)upper << 32 | low;
}

uint64 __udivdi3(uint64 dividend, uint64 divisor) {
    unsigned rest;
    return divisor >> 32 ? divide_by_long(dividend, divisor) : divide_by_word(dividend, divisor, &rest);
}

uint64 __umoddi3(uint64 dividend, uint64 divisor) {
    if (divisor >> 32) return dividend - divide_by_long(dividend, divisor) * divisor;
    unsigned rest;
    return divide_by_word(dividend, divisor, &rest), rest;
}

static inline uint64 magnitude(long long value) { return value < 0 ? -(uint64)value : (uint64)value; }

long long __divdi3(long long dividend, long long divisor) {
    if ((dividend | divisor) >= 0) return __udivdi3(dividend, divisor);
    uint64 quotient = __udivdi3(magnitude(dividend), magnitude(divisor));
    return (dividend ^ divisor) < 0 ? -quotient : quotient;
}

long long __moddi3(long long dividend, long long divisor) {
    uint64 size = magnitude(divisor);
    return dividend < 0 ? -__umoddi3(-(uint64)dividend, size) : __umoddi3(dividend, size);
}
