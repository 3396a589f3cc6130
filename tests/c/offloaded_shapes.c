/* Loops of the rarer shapes leave memory as their twins do, whose volatile elements keep them on the controller. */
#include <string.h>

#include "check.h"

enum { SIZE = 40000 };
short ours[2][SIZE], theirs[2][SIZE];
volatile int zero;

#define TWINS(name, ...)                                                                      \
    __attribute__((noinline)) int name(short *a, short *b, int m, int n) { __VA_ARGS__ return 0; } \
    __attribute__((noinline)) int name##_twin(volatile short *a, volatile short *b, int m, int n) { __VA_ARGS__ return 0; }

TWINS(pivot, for (int k = 0; k < m; k++) for (int i = 0; i < m; i++) for (int j = 0; j < n; j++)
    a[i * n + j] ^= a[i * n + k] + a[k * n + j];)
TWINS(substitution, for (int i = 0; i < m; i++) for (int k = 0; k < i; k++) for (int j = 0; j < n; j++)
    a[i * n + j] -= b[i * m + k] * a[k * n + j];)
TWINS(columns, for (int j = 0; j < n; j++) for (int i = 1; i < m; i++) for (int k = 0; k < i; k++)
    a[i * n + j] -= b[i * m + k] * a[k * n + j];)
TWINS(lower, for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) for (int k = 0; k < m; k++)
    a[i * n + j] += b[k * n + i] * b[k * n + j];)
TWINS(upper, for (int i = 0; i < n; i++) for (int j = i; j < n; j++) for (int k = 0; k < m; k++)
    a[i * n + j] += b[k * n + i] * b[k * n + j];)
TWINS(layers, for (int t = 0; t < 4; t++) for (int z = 1; z < 4; z++) for (int y = 1; y < m - 1; y++) for (int x = 0; x < n; x++)
    a[(z * m + y) * n + x] += a[((z - 1) * m + y + 1) * n + x] + t;)
TWINS(wave, for (int i = 1; i < 5 * m; i++) for (int j = 1; j < n - 1; j++)
    a[i * n + j] = a[i * n + j - 1] - a[(i - 1) * n + j] + (a[(i + 1) * n + j + 1] ^ b[i]);)
TWINS(records, for (int i = 0; i < m * n; i++) a[2 * i] = a[2 * i + 1] * b[2 * i] - b[2 * i + 1];)
TWINS(downwards, for (int i = m * n; i-- > 0;) a[i + 3] = a[i] - a[i + 1];)
TWINS(until, int i = 0, total = 0; for (; i < SIZE - m * n && (a[i] & 2047) != n; i++) total += a[i], a[i + m * n] = total;
    return total + i;)
TWINS(summed, for (int i = 1; i < m * n; i++) a[i] += a[i - 1];)
TWINS(latest, int i = m * n; while (i >= 0 && (a[i] & 2047) != n) i--; return i;)
TWINS(peak, int best = 0, row = -1, column = -1; for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) {
    int value = b[i * n + j] >> 7; if (value > best) best = value, row = i, column = j; } return row * n + column;)
TWINS(cyclic, int total = 0; for (int i = 0; i < m; i++) for (int j = 0; j < 24; j++) total += b[j & 15]; return total + n;)
TWINS(twice, for (int i = 3; i < 5 * m; i++) for (int j = 0; j < n; j++) a[i * n + j] = j, a[(i - 3) * n + j] = i;)
TWINS(aliased, for (int i = 0; i < 8; i++) { a[i] = i; for (int k = 0; k < 3; k++) {
    short total = 0; for (int j = 0; j < 4000; j++) total += j * m < n + k; b[i] += a[i] + total; } })
/* Four steps of 2^30 come to nothing in 32 bits, and one does in 16. */
TWINS(wrapping, unsigned short at = 0; unsigned step = (m << 30) + zero; for (int i = 0; i < 40 * n; i++, at += step) a[i] = b[at];)

#define COMPARE(name, m, n)                                                                    \
    CHECK(name(ours[0], ours[1], m + zero, n + zero) == name##_twin(theirs[0], theirs[1], m, n)); \
    CHECK(memcmp(ours, theirs, sizeof ours) == 0)

int main(void) {
    unsigned state = 1;
    for (int i = 0; i < 2 * SIZE; i++) ours[i % 2][i / 2] = (state = state * 1664525 + 1013904223) >> 16;
    memcpy(theirs, ours, sizeof ours);
    for (int n = 100; n < 200; n += 31) {
        COMPARE(pivot, 12, n);
        COMPARE(substitution, 14, n);
        COMPARE(columns, 14, n);
        COMPARE(lower, 5, n);
        COMPARE(upper, 5, n);
        COMPARE(layers, 6, n);
        COMPARE(wave, 12, 3 * n);
        COMPARE(records, 30, n);
        COMPARE(downwards, 30, n);
        COMPARE(until, 7, n);
        COMPARE(summed, 30, n);
        COMPARE(latest, 200, n);
        COMPARE(peak, 90, n);
        COMPARE(cyclic, 900, n);
        COMPARE(twice, 12, n);
        CHECK(aliased(ours[0], ours[0], 2 + zero, n) == aliased_twin(theirs[0], theirs[0], 2, n));
        COMPARE(wrapping, 1, n);
    }
}
