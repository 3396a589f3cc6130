/* Prints the cycles of many kinds of loop at lengths from 0 up, for comparison between two builds. */
#include <connex.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST = 1100, ROWS = 6 };
int16_t a[ROWS * MOST], b[ROWS * MOST], c[ROWS * MOST];
uint8_t p[ROWS * MOST], q[ROWS * MOST], table[256];
uint32_t u[MOST], v[MOST], bins[64];
float f[MOST], g[MOST];
volatile int result;

#define LOOP(name, ...) \
    __attribute__((noinline)) void name(int n, int16_t *x, const int16_t *y, uint8_t *r, const uint8_t *s) { __VA_ARGS__ }
#define EACH for (int i = 0; i < n; i++)

LOOP(fill, EACH x[i] = 7;)
LOOP(axpy, EACH x[i] += 77 * y[i];)
LOOP(add32, EACH u[i] += v[i];)
LOOP(dot, int sum = 0; EACH sum += x[i] * y[i]; result = sum;)
LOOP(peak, int best = -1, at = 0; EACH if (y[i] > best) best = y[i], at = i; result = at;)
LOOP(levels, EACH r[i] = s[i] < 40 ? 0 : s[i] > 200 ? 255 : (s[i] - 40) * 3 / 2;)
LOOP(gray, EACH r[i] = (77 * s[3 * i] + 150 * s[3 * i + 1] + 29 * s[3 * i + 2]) >> 8;)
LOOP(gamma, EACH p[i] = table[q[i]];)
LOOP(count, EACH bins[q[i] >> 2]++;)
LOOP(prefix, int16_t sum = 0; EACH x[i] = sum += y[i];)
LOOP(find, int i = 0; while (i < n && y[i] != -1) i++; result = i;)
LOOP(mirror, EACH x[i] = y[n - 1 - i];)
LOOP(overlay, EACH if (s[i] & 1) r[i] = s[i];)
LOOP(scale, EACH f[i] = g[i] * 1.5f + 2;)
LOOP(rare, EACH x[i] = y[i] < 0 ? 9999 / (y[i] | 1) / 3 : y[i];)
LOOP(halving, EACH { int16_t k = 0; for (int16_t z = y[i]; z > 1; z /= 2) k++; x[i] = k; })
LOOP(blur, for (int j = 1; j < ROWS - 1; j++) for (int i = 1; i < n - 1; i++)
    x[j * n + i] = (y[j * n + i - 1] + y[j * n + i + 1] + y[(j - 1) * n + i] + y[(j + 1) * n + i]) >> 2;)
LOOP(narrow, for (int j = 0; j < n / 4; j++) for (int i = 0; i < result; i++) x[j * 20 + i] += y[j * 20 + i];)

#define ENTRY(name) {#name, name}
static const struct {
    const char *name;
    void (*run)(int, int16_t *, const int16_t *, uint8_t *, const uint8_t *);
} loops[] = {ENTRY(fill),  ENTRY(axpy),  ENTRY(add32),   ENTRY(dot),    ENTRY(peak), ENTRY(levels),
             ENTRY(gray),  ENTRY(gamma), ENTRY(count),   ENTRY(prefix), ENTRY(find), ENTRY(mirror),
             ENTRY(overlay), ENTRY(scale), ENTRY(rare), ENTRY(halving), ENTRY(blur), ENTRY(narrow)};

int main(void) {
    for (int i = 0; i < ROWS * MOST; i++) b[i] = rand() % 30000, q[i] = rand();
    for (int i = 0; i < MOST; i++) g[i] = b[i];
    for (unsigned each = 0; each < sizeof loops / sizeof *loops; each++)
        for (int n = 0; n < MOST; n += 1 + n / 12) {
            result = 1 + n % 13;
            uint64_t start = connex_cycles();
            loops[each].run(n, a, b, p, q);
            unsigned cycles = connex_cycles() - start;
            printf("%s/%d %u\n", loops[each].name, n, cycles);
        }
}
