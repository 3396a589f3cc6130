/* The upper triangle of a covariance matrix. */
#include "../kernel.h"

enum { SAMPLES = 100, N = 256 };
int16_t data[SAMPLES][N];
int32_t covariance[N][N];

KERNEL void relate(void) {
    for (int i = 0; i < N; i++)
        for (int j = i; j < N; j++) {
            int32_t sum = 0;
            for (int k = 0; k < SAMPLES; k++) sum += data[k][i] * data[k][j];
            covariance[i][j] = sum;
        }
}

int main(void) {
    FILL(int16_t, data, -1000, 2000);
    MEASURE(relate());
    DIGEST(covariance);
    return report(sizeof data + sizeof covariance / 2, 2 * SAMPLES * N * N);
}
