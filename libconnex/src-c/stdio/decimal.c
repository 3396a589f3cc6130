/* provides: __scale_decimal __powers_of_ten */
#include <bits/decimal.h>

const int __powers_of_ten[10] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000, BILLION};

/* `bits` is at most 29, so that a carry is less than a limb. */
static void shift_left(struct decimal *number, int bits) {
    unsigned carry = 0;
    for (int i = number->end; i-- > number->first;) {
        unsigned long long value = ((unsigned long long)number->limbs[i] << bits) + carry;
        /* The constant is 2^61 / 10^9, which makes the quotient at most two too small. */
        carry = (unsigned long long)(unsigned)(value >> 29) * 2305843009u >> 32;
        unsigned rest = (unsigned)value - carry * BILLION;
        for (; rest >= BILLION; carry++) rest -= BILLION;
        number->limbs[i] = rest;
    }
    if (carry) number->limbs[--number->first] = carry;
}

/* `bits` is at most 9, so that 2^`bits` divides a billion. */
static void shift_right(struct decimal *number, int bits) {
    unsigned carry = 0;
    for (int i = number->first; i < number->end; i++) {
        unsigned limb = number->limbs[i];
        number->limbs[i] = (limb >> bits) + carry;
        carry = (limb & ((1 << bits) - 1)) * (BILLION >> bits);
    }
    if (number->end == LIMBS) number->inexact |= carry != 0;
    else if (carry) number->limbs[number->end++] = carry;
}

void __scale_decimal(struct decimal *number, int exponent) {
    for (;;) {
        while (number->first < number->end && !number->limbs[number->first]) number->first++;
        while (number->first < number->end && !number->limbs[number->end - 1]) number->end--;
        if (!exponent) return;
        int bits = exponent > 29 ? 29 : exponent < -9 ? -9 : exponent;
        if (bits > 0) shift_left(number, bits);
        else shift_right(number, -bits);
        exponent -= bits;
    }
}
