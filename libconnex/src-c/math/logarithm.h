/* log(x) = power * log(2) + log(m), with m near 1, and log(m) = 2 atanh((m - 1) / (m + 1)). */

/* Leaves `*x` between sqrt(1/2) and sqrt(2), and returns the power of two taken out. */
INLINE int take_power(extended *x) {
    int power = x->exponent + (top_word(x->digits) > 0xb504f333);
    x->exponent -= power;
    return power;
}

/* atanh(s) - s, for |s| up to 0.172. */
INLINE extended atanh_tail(extended s) {
    extended z = square(s);
    return multiply(multiply(s, z), series(z, __inverse_odds + 1, 1, 12));
}
