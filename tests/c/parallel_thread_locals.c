/* An iteration of a parallel loop has its thread-local variables to itself. */
#include "check.h"

enum { N = 600 };
static int out[N];

__attribute__((noinline)) static int sum_from(int first) {
    static _Thread_local volatile int scratch[8];
    int sum = 0;
    for (int j = 0; j < 8; j++) scratch[j] = first + j;
    for (int j = 0; j < 8; j++) sum += scratch[j];
    return sum;
}

static _Thread_local int row[40];

static inline int pick_from(int first, int place) {
    for (int j = 0; j < 40; j++) row[j] = first + j;
    return row[place];
}

__attribute__((noinline)) static int *own_row(void) { return row; }

#define PICKS(...)                                                     \
    do {                                                               \
        for (int i = 0; i < N; i++) out[i] = i * i % 31;               \
        row[0] = 1;                                                    \
        _Pragma("omp parallel for") for (int i = 0; i < N; i++) {      \
            __VA_ARGS__;                                               \
        }                                                              \
        for (int i = 0; i < N; i++) CHECK(out[i] == i + i * i % 31);   \
    } while (0)

int main(void) {
    PICKS(for (int j = 0; j < 40; j++) row[j] = i + j; out[i] = row[out[i]]);
    PICKS(out[i] = pick_from(i, out[i]));
    PICKS(int *own = own_row(); for (int j = 0; j < 40; j++) own[j] = i + j; out[i] = own[out[i]]);
#pragma omp parallel for
    for (int i = 0; i < N; i++) out[i] = sum_from(i);
    for (int i = 0; i < N; i++) CHECK(out[i] == 8 * i + 28);
}
