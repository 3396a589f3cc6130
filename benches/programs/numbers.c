/* Long multiplication, a sieve, modular powers, greatest common divisors and square roots. */
#include "bench.h"

enum { LIMBS = 48 };

void multiply(uint32_t *product, const uint32_t *a, const uint32_t *b, int limbs) {
    for (int i = 0; i < 2 * limbs; i++) product[i] = 0;
    for (int i = 0; i < limbs; i++) {
        uint64_t carry = 0;
        for (int j = 0; j < limbs; j++) {
            carry += (uint64_t)a[i] * b[j] + product[i + j];
            product[i + j] = (uint32_t)carry;
            carry >>= 32;
        }
        product[i + limbs] = (uint32_t)carry;
    }
}

int count_primes(int limit) {
    static unsigned char composite[20000];
    int count = 0;
    for (int n = 0; n <= limit; n++) composite[n] = n < 2;
    for (int n = 2; n * n <= limit; n++)
        if (!composite[n])
            for (int multiple = n * n; multiple <= limit; multiple += n) composite[multiple] = 1;
    for (int n = 2; n <= limit; n++) count += !composite[n];
    return count;
}

static unsigned power(unsigned base, unsigned exponent, unsigned modulus) {
    unsigned result = 1;
    for (base %= modulus; exponent; exponent /= 2, base = base * base % modulus)
        if (exponent & 1) result = result * base % modulus;
    return result;
}

static unsigned gcd(unsigned a, unsigned b) { return b ? gcd(b, a % b) : a; }

static unsigned square_root(uint64_t n) {
    uint64_t root = 0;
    for (uint64_t bit = 1ull << 62; bit; bit >>= 2) {
        if (n >= root + bit) n -= root + bit, root = (root >> 1) + bit;
        else root >>= 1;
    }
    return (unsigned)root;
}

uint32_t run(void) {
    uint32_t a[LIMBS], b[LIMBS], product[2 * LIMBS], sum = count_primes(19000 + next_random() % 999);
    for (int i = 0; i < LIMBS; i++) a[i] = next_random(), b[i] = next_random();
    for (int i = 0; i < 8; i++) multiply(product, a, b, LIMBS - i), a[i] = product[LIMBS], sum += a[i];
    for (int i = 0; i < 300; i++) {
        uint32_t x = next_random(), y = next_random();
        sum = mix(sum, power(x, y, 65521) + gcd(x, y) + square_root((uint64_t)x * y));
    }
    return sum;
}
