/* Floyd and Warshall's shortest paths. */
#include "../kernel.h"

enum { N = 128 };
int16_t distance[N][N];

KERNEL void shorten(void) {
    for (int k = 0; k < N; k++)
        for (int i = 0; i < N; i++)
            for (int j = 0; j < N; j++) {
                int16_t through = distance[i][k] + distance[k][j];
                if (through < distance[i][j]) distance[i][j] = through;
            }
}

int main(void) {
    FILL(int16_t, distance, 1, 1000);
    MEASURE(shorten());
    DIGEST(distance);
    return report(2 * sizeof distance, 3 * N * N * N);
}
