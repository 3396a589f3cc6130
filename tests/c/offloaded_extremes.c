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
TWINS(by_library, EACH m = fminf(m, a[i]);)
TWINS(loudest, EACH m = fmaxf(fabsf(a[i]), m);)
TWINS(both, float low = a[0]; EACH { float x = a[i]; if (x > m) m = x; if (x < low) low = x; } at = bits(low);)
TWINS(in_memory, peak = m; EACH { float x = a[i]; if (x > peak) peak = x; } m = peak;)
TWINS(in_rows, for (int y = 0; y < ROWS; y++) for (int i = 0; i < COLUMNS; i++) {
    float x = a[y * COLUMNS + i]; if (x < m) m = x; })
TWINS(at_bottom, int i = 0; do { float x = a[i]; if (x > m) m = x, at = i; } while (++i < n);)
TWINS(with_copy, EACH { float x = a[i]; out[i] = -x; if (x > m) m = x; })
TWINS(in_place, EACH { float x = a[i]; out[i] = -out[i]; if (x > m) m = x; })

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
        COMPARE(by_library);
        COMPARE(loudest);
        COMPARE(both);
        COMPARE(in_memory);
        COMPARE(in_rows);
        COMPARE(at_bottom);
        COMPARE(with_copy);
        COMPARE(in_place);
    }
}
