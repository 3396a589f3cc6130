/* An iteration of a parallel loop sees the `errno` that its own calls set. */
#include "check.h"
#include <errno.h>
#include <math.h>

enum { N = 600 };
static float squares[N], roots[N];
static int errors[N];

static inline float root(float x) { return sqrtf(x); }

static void check_errors(void) {
    for (int i = 0; i < N; i++) CHECK(errors[i] == (squares[i] < 0 ? EDOM : 0));
}

int main(void) {
    for (int i = 0; i < N; i++) squares[i] = i * i % 7 - 1;
#pragma omp parallel for
    for (int i = 0; i < N; i++) errno = 0, roots[i] = sqrtf(squares[i]), errors[i] = errno;
    check_errors();
#pragma omp parallel for
    for (int i = 0; i < N; i++) errno = 0, roots[i] += root(squares[i]), errors[i] = errno;
    check_errors();
    CHECK(roots[1] == 0);
}
