/* Each function is one that only a profile can get right. */
#include <stdio.h>
#define APART __attribute__((noinline))

short grid[40 * 300];
unsigned words[2000];
volatile int rows = 40, columns = 300, length = 2000;

APART void sized(short *a, int height, int width) {
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) a[y * width + x] += x ^ y;
}

#define ROUND(x) (x ^= x << 13, x ^= x >> 17, x ^= x << 5)
#define FOUR(x) (ROUND(x), ROUND(x), ROUND(x), ROUND(x))
/* Without the volatile access, it would be inlined in the hope of reaching the array. */
static volatile unsigned salt;
static unsigned stir(unsigned x) { return x += salt, FOUR(x), FOUR(x), FOUR(x), FOUR(x); }

APART void inlined(int n) {
    for (int i = 1; i < n; i++) words[i] = stir(words[i - 1]) + stir(i);
}

APART unsigned unrolled(int n) {
    unsigned x = 1;
    for (int i = 0; i < n; i++) x += words[i], FOUR(x);
    return x;
}

APART unsigned laid_out(int n) {
    unsigned x = 1;
    for (int i = 0; i < n; i++) {
        if (words[i] >> 24 != 0) x += x >> 3;
        else FOUR(x), ROUND(x), ROUND(x);
        if (words[i] >> 20 == 7) FOUR(x);
    }
    return x;
}

#define CHAIN(a, b, c, d, e, f, g) (a += w ^ g, b += a ^ w, c += b ^ w, d += c ^ w, e += d ^ w, f += e ^ w, g += f ^ w)
APART unsigned spilled(int n) {
    unsigned a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, p = 1, q = 2, r = 3, s = 4, t = 5, u = 6, v = 7;
    for (int i = 0; i < n; i++) {
        unsigned w = words[i];
        if (w >> 24 != 0) CHAIN(a, b, c, d, e, f, g);
        else CHAIN(p, q, r, s, t, u, v), CHAIN(v, u, t, s, r, q, p);
    }
    return a + b + c + d + e + f + g + p + q + r + s + t + u + v;
}

int main(void) {
    sized(grid, rows, columns);
    inlined(length);
    printf("%u %u %u %d\n", unrolled(length), laid_out(length), spilled(length), grid[777]);
}
