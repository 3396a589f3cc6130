/* A small product of float matrices, whose sums keep their order. */
#include "../kernel.h"

enum { M = 24, K = 40, N = 128 };
float a[M][K], b[K][N], c[M][N];

KERNEL void multiply(float scale) {
    for (int i = 0; i < M; i++)
        for (int j = 0; j < N; j++) {
            float sum = 0;
            for (int k = 0; k < K; k++) sum += a[i][k] * b[k][j];
            c[i][j] = scale * sum;
        }
}

int main(void) {
    FILL(float, a, -500, 1000);
    FILL(float, b, -500, 1000);
    MEASURE(multiply(opaque(3) / 7.0f));
    DIGEST(c);
    return report(sizeof a + sizeof b + sizeof c, (2 * K + 1) * M * N * FLOAT_OP);
}
