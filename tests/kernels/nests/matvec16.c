/* A matrix times a vector, with a 32-bit total for each row. */
#include "../kernel.h"

enum { M = 200, N = 384 };
int16_t a[M][N], x[N];
int32_t y[M];

KERNEL void apply(void) {
    for (int i = 0; i < M; i++) {
        y[i] = 0;
        for (int j = 0; j < N; j++) y[i] += a[i][j] * x[j];
    }
}

int main(void) {
    FILL(int16_t, a, -1000, 2000);
    FILL(int16_t, x, -1000, 2000);
    MEASURE(apply());
    DIGEST(y);
    return report(sizeof a, 4 * M * N);
}
