/* A function that a parallel loop calls has its thread-local variables to itself. */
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

int main(void) {
#pragma omp parallel for
    for (int i = 0; i < N; i++) out[i] = sum_from(i);
    for (int i = 0; i < N; i++) CHECK(out[i] == 8 * i + 28);
}
