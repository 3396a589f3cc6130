/* Forward substitution with many right-hand sides: triangular bounds. */
#include "../kernel.h"

enum { N = 96, M = 256 };
int16_t lower[N][N], x[N][M];

KERNEL void solve(void) {
    for (int j = 0; j < M; j++)
        for (int i = 1; i < N; i++)
            for (int k = 0; k < i; k++) x[i][j] -= lower[i][k] * x[k][j];
}

int main(void) {
    FILL(int16_t, lower, -3, 7);
    FILL(int16_t, x, -100, 200);
    MEASURE(solve());
    DIGEST(x);
    return report(sizeof lower + 2 * sizeof x, M * N * (N - 1));
}
