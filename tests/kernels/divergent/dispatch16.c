/* A `switch` on an operation code that comes in long runs. */
#include "../kernel.h"

enum { N = 30000 };
int16_t code[N], in[N], out[N];

KERNEL void run(void) {
    for (int i = 0; i < N; i++) {
        int16_t x = in[i];
        switch (code[i]) {
        case 0: x = -x; break;
        case 1: x = x * x >> 8; /* fall through */
        case 2: x += 7; break;
        case 5: x = 10000 / (x | 1) + 3000 / (x | 2); break;
        default: x = 0;
        }
        out[i] = x;
    }
}

int main(void) {
    FILL(int16_t, in, -3000, 6000);
    for (int i = 0; i < N; i++) code[i] = i / 2500 % 6;
    MEASURE(run());
    DIGEST(out);
    return report(6 * N, 8 * N);
}
