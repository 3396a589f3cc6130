/* provides: __clzsi2 __ctzsi2 __popcountsi2 __clzdi2 __ctzdi2 __popcountdi2 */
/* Bit counts. Zero has as many leading and trailing zeros as it has bits. */

static const unsigned char leading_zeros[256] = {
    8, 7, 6, 6, [4 ... 7] = 5, [8 ... 15] = 4, [16 ... 31] = 3, [32 ... 63] = 2, [64 ... 127] = 1,
};

int __clzsi2(unsigned value) {
    unsigned upper = value >> 16;
    if (upper) return upper >> 8 ? leading_zeros[upper >> 8] : 8 + leading_zeros[upper];
    return value >> 8 ? 16 + leading_zeros[value >> 8] : 24 + leading_zeros[value];
}

int __ctzsi2(unsigned value) { return 32 - __clzsi2(~value & (value - 1)); }

int __popcountsi2(unsigned value) {
    value -= value >> 1 & 0x55555555;
    value = (value & 0x33333333) + (value >> 2 & 0x33333333);
    return ((value + (value >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

int __clzdi2(unsigned long long value) { return value >> 32 ? __clzsi2(value >> 32) : 32 + __clzsi2(value); }
int __ctzdi2(unsigned long long value) { return (unsigned)value ? __ctzsi2(value) : 32 + __ctzsi2(value >> 32); }
int __popcountdi2(unsigned long long value) { return __popcountsi2(value) + __popcountsi2(value >> 32); }
