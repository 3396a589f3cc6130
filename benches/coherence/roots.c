/* Square roots by Newton's method, in single precision, until each is close enough. With COHERENT,
 * neighbours need the same number of steps. */
#include "../../tests/kernels/kernel.h"

enum { N = 8192 };
float in[N], out[N];

KERNEL void roots(void) {
    for (int i = 0; i < N; i++) {
        float x = in[i], guess = 1.0f;
        while (__builtin_fabsf(guess * guess * x - 1.0f) > 0.00001f)
            guess = (3.0f * guess - x * guess * guess * guess) * 0.5f;
        out[i] = x * guess;
    }
}

int main(void) {
    for (int i = 0; i < N; i++) in[i] = 0.001f * (1 + (COHERENT ? i * 2997 / N : next_random() % 2997));
    MEASURE(roots());
    DIGEST(out);
    return report(8 * N, 0);
}
