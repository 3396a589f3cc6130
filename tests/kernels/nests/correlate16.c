/* Autocorrelation: few lags, each a long sum whose bound depends on the lag. */
#include "../kernel.h"

enum { N = 8000, LAGS = 48 };
int16_t signal[N];
int32_t result[LAGS];

KERNEL void correlate(int32_t *r, const int16_t *s, int n, int lags) {
    for (int lag = 0; lag < lags; lag++) {
        int32_t sum = 0;
        for (int i = lag; i < n; i++) sum += s[i] * s[i - lag];
        r[lag] = sum;
    }
}

int main(void) {
    FILL(int16_t, signal, -400, 800);
    MEASURE(correlate(result, signal, opaque(N), opaque(LAGS)));
    DIGEST(result);
    return report(sizeof signal, 4 * N * LAGS);
}
