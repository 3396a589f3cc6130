/* The extremes of floats are those of the controller, bit for bit, whatever NaNs and zeros there are. */
#include <math.h>
#include <string.h>

#include "check.h"

enum { ROWS = 3, COLUMNS = 512, SIZE = ROWS * COLUMNS };
float numbers[SIZE], ours[SIZE], theirs[SIZE], peak;
volatile int size = SIZE;

static unsigned bits(float number) { return (union { float f; unsigned u; }){number}.u; }

/* A twin's volatile elements keep it on the controller. */
#define BODY(...) { float m = first; int at = -1; __VA_ARGS__ return bits(m) + 3u * at; }
#define TWINS(name, ...)                                                                                       \
    __attribute__((noinline)) unsigned name(float *a, float *out, int n, float first) BODY(__VA_ARGS__)        \
    __attribute__((noinline)) unsigned name##_twin(volatile float *a, float *out, int n, float first) BODY(__VA_ARGS__)
#define EACH for (int i = 0; i < n; i++)

TWINS(greatest, EACH { float x = a[i]; if (x > m) m = x; })
TWINS(last_least, EACH { float x = a[i]; if (x <= m) m = x, at = i; })
TWINS(by_macro, EACH { float x = a[i]; m = m > x ? m : x; })
TWINS(both, float low = a[0]; EACH { float x = a[i]; if (x > m) m = x; if (x < low) low = x; } at = bits(low);)
TWINS(in_memory, peak = m; EACH { float x = a[i]; if (x > peak) peak = x; } m = peak;)
TWINS(in_rows, for (int y = 0; y < ROWS; y++) for (int i = 0; i < COLUMNS; i++) {
    float x = a[y * COLUMNS + i]; if (x < m) m = x; })
TWINS(at_bottom, int i = 0; do { float x = a[i]; if (x > m) m = x, at = i; } while (++i < n);)
TWINS(with_copy, EACH { float x = a[i]; out[i] = -x; if (x > m) m = x; })
TWINS(in_place, EACH { float x = a[i]; out[i] = -out[i]; if (x > m) m = x; })

/* Here the twin has the library's functions spelt out. */
__attribute__((noinline)) float least(float x, float y) { return isnan(y) || x < y || (x == y && signbit(x)) ? x : y; }
static float most(float x, float y) { return -least(-x, -y); }
#define SPELT(name, LOOPS) \
    __attribute__((noinline)) unsigned name(float *a, float *out, int n, float first) BODY(LOOPS(fminf, fmaxf)) \
    __attribute__((noinline)) unsigned name##_twin(float *a, float *out, int n, float first) BODY(LOOPS(least, most))

#define RANGE(min, max) float low = first; EACH low = min(low, a[i]), m = max(fabsf(a[i]), m); at = bits(low);
#define RUNNING(min, max) int i = 0; do m = max(max(m, a[i]), -a[i + 1]), out[i] = m; while (++i < n - 1);
#define EACH_ROW(min, max)                                                    \
    for (int y = 0; y < ROWS; y++) {                                          \
        float low = a[0];                                                     \
        for (int i = y * COLUMNS; i < (y + 1) * COLUMNS; i++) low = min(low, a[i]), m = max(m, a[i]); \
        out[y] = min(max(low, -1), 1);                                        \
    }
#define UNCHANGING(min, max) float top = max(first, a[0]); at = bits(top); EACH at += bits(m), m = top;
SPELT(range, RANGE)
SPELT(running, RUNNING)
SPELT(each_row, EACH_ROW)
SPELT(unchanging, UNCHANGING)

#define COMPARE(name) \
    CHECK(name(numbers, ours, size, first) == name##_twin(numbers, theirs, size, first) && !memcmp(ours, theirs, sizeof ours))

int main(void) {
    static const float firsts[] = {-INFINITY, 0.0f, -0.0f, 1e9f, NAN}, rare[] = {0.0f, -0.0f, 0.0f, 1e-44f, NAN, INFINITY};
    unsigned state = 1;
    for (int round = 0; round < 30; round++) {
        float first = firsts[round % 5];
        for (int i = 0; i < SIZE; i++) {
            state = state * 1664525 + 1013904223;
            int whole = (int)(state >> 22) + 1;
            numbers[i] = round % 3 == 0 ? whole : round % 3 == 1 ? -whole : whole - 500;
            if ((state >> 8) % 256 == 0) numbers[i] = rare[(state >> 16) % (1 + round / 5)];
        }
        COMPARE(greatest);
        COMPARE(last_least);
        COMPARE(by_macro);
        COMPARE(both);
        COMPARE(in_memory);
        COMPARE(in_rows);
        COMPARE(at_bottom);
        COMPARE(with_copy);
        COMPARE(in_place);
        COMPARE(range);
        COMPARE(running);
        COMPARE(each_row);
        COMPARE(unchanging);
    }
}
