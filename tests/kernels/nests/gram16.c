/* A matrix times its transpose, lower triangle only. */
#include "../kernel.h"

enum { N = 96, K = 256 };
int16_t a[N][K];
int32_t gram[N][N];

KERNEL void correlate(void) {
    for (int i = 0; i < N; i++)
        for (int j = 0; j <= i; j++) {
            int32_t sum = 0;
            for (int k = 0; k < K; k++) sum += a[i][k] * a[j][k];
            gram[i][j] = sum;
        }
}

int main(void) {
    FILL(int16_t, a, -1000, 2000);
    MEASURE(correlate());
    DIGEST(gram);
    return report(sizeof a + sizeof gram / 2, 4 * K * N * (N + 1) / 2);
}
