/* Square roots by Newton's method, from multiplications alone. */

/* 2^31 / sqrt(m) to 27 bits, where m = `scaled` / 2^30 is from 1 up to 4. */
INLINE unsigned inverse_root(unsigned scaled) {
    /* The parabola 1.3354 - 0.4107 m + 0.0512 m^2 is within 2.5%. */
    unsigned m = scaled >> 16, inverse = (21880 - (m * (26916 - (m * 13426 >> 16)) >> 16)) << 17;
    for (int step = 0; step < 3; step++) {
        unsigned nearly_one = high_product32(high_product32(scaled, inverse) << 1, inverse);
        inverse = high_product32(inverse, ((3 << 29) - nearly_one) << 1) << 1;
    }
    return inverse;
}

/* 2^62 * sqrt(m), where m = `scaled` / 2^62. It has 27 bits, 53 after one step and 59 after two. */
INLINE uint64 estimate_root(uint64 scaled, int steps) {
    unsigned inverse = inverse_root(scaled >> 32);
    uint64 root = (uint64)high_product32(scaled >> 32, inverse) << 33;
    for (int step = 0, spare = 6; step < steps; step++, spare = 0) {
        long long shortfall = (scaled >> 2) - high_product64(root, root);
        root += (long long)(int)(shortfall >> spare) * inverse >> (30 - spare);
    }
    return root;
}
