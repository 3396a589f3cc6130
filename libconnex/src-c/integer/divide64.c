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

/* `high`:`low` / `divisor`, where `high` < `divisor` and the divisor's top bit is set. */
static unsigned divide_normalized(unsigned high, unsigned low, unsigned divisor) {
    unsigned upper = next_digit(&high, low >> 16, divisor);
    return upper << 16 | next_digit(&high, low & 0xffff, divisor);
}

uint64 __udivdi3(uint64 dividend, uint64 divisor) {
    unsigned high = dividend >> 32, low = dividend, divisor_high = divisor >> 32, small = divisor;
    if (!divisor_high) {
        if (!high) return low / small;
        unsigned upper = 0;
        if (high >= small) upper = high / small, high -= upper * small;
        int shift = __builtin_clz(small);
        high = high << shift | low >> 1 >> (31 - shift);
        return (uint64)upper << 32 | divide_normalized(high, low << shift, small << shift);
    }
    if (dividend < divisor) return 0;
    /* The quotient fits a word, and the divisor's leading 32 bits give it to within one. */
    int shift = __builtin_clz(divisor_high);
    unsigned leading = divisor_high << shift | small >> 1 >> (31 - shift);
    unsigned estimate = divide_normalized(high >> 1, dividend >> 1, leading) >> (31 - shift);
    estimate -= estimate != 0;
    return estimate + (dividend - estimate * divisor >= divisor);
}

uint64 __umoddi3(uint64 dividend, uint64 divisor) { return dividend - __udivdi3(dividend, divisor) * divisor; }

static inline uint64 magnitude(long long value) { return value < 0 ? -(uint64)value : (uint64)value; }

long long __divdi3(long long dividend, long long divisor) {
    uint64 quotient = __udivdi3(magnitude(dividend), magnitude(divisor));
    return (dividend ^ divisor) < 0 ? -quotient : quotient;
}

long long __moddi3(long long dividend, long long divisor) {
    return dividend - (uint64)__divdi3(dividend, divisor) * divisor;
}
