/* A short recurrence shares its loop with costly work that needs nothing of it. */
#include "../kernel.h"

enum { N = 8000 };
int16_t in[N], level[N], out[N];

KERNEL void process(void) {
    for (int i = 1; i < N; i++) {
        level[i] = (level[i - 1] >> 1) + in[i];
        out[i] = 30000 / (in[i] | 1) + 20000 / (level[i] | 1);
    }
}

int main(void) {
    FILL(int16_t, in, -5000, 10000);
    MEASURE(process());
    DIGEST(level), DIGEST(out);
    return report(0, 3 * 128 * N); /* the recurrence cannot leave the controller */
}
