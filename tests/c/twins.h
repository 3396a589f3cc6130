/* Compares a loop with its twin, whose volatile elements keep it on the controller. */
#include <string.h>

#include "check.h"

enum { SIZE = 6000 };
short ours[2][SIZE], theirs[2][SIZE];
volatile int one = 1;

#define TWINS(name, ...)                                                                      \
    __attribute__((noinline)) int name(int k, int n) {                                        \
        short *a = ours[0], *b = ours[1];                                                     \
        __VA_ARGS__ return 0;                                                                 \
    }                                                                                         \
    __attribute__((noinline)) int name##_twin(int k, int n) {                                 \
        volatile short *a = theirs[0], *b = theirs[1];                                        \
        __VA_ARGS__ return 0;                                                                 \
    }
#define COMPARE(name) \
    CHECK(name(one, 5000 * one) == name##_twin(1, 5000) && !memcmp(ours, theirs, sizeof ours))

static void fill_twins(void) {
    unsigned state = 1;
    for (int i = 0; i < 2 * SIZE; i++) ours[i % 2][i / 2] = (state = state * 1664525 + 1013904223) >> 16;
    memcpy(theirs, ours, sizeof ours);
}
