/* Each loop's comment is what -fopt-info must say of it. */
#include <assert.h>
#include <string.h>

enum { N = 2000 };
short a[2 * N], b[N], index_of[N];
float f[N];
long long wide[N];
volatile int size = N, far = 50000 + N;

__attribute__((noinline)) static void square(char *text, short *to) { *to = text[0] * text[1]; }

#define DIVIDE wide[i] += 0x123456789abcdef / (wide[i] | 1);
#define FOUR(text) text text text text
#define SWEEP for(int i = 0; i < n; i++) index_of[i] += b[i]; index_of[0]++;

int main(void) {
    int n = size, gap = size, end = far;
    for (int i = 0; i < n; i++) index_of[i] = n - 1 - i, f[i] = i; /* runs on the array */
#pragma GCC novector
    for (int i = 0; i < n; i++) b[i] = i; /* a pragma turns vectorizing off */
#pragma omp simd
    for (int i = 0; i < n; i++) a[i + gap] = a[i] + b[i]; /* runs on the array */
    for (int i = 0; i < n; i++) a[index_of[i]] = b[i]; /* `a` is written at places that depend on the data */
    for (int i = 1; i < n; i++) a[i] = a[i - 1] * a[i - 1] + 1; /* stays on the controller */
#pragma omp parallel for
    for (int i = 0; i < n; i++) { /* runs on 4 threads of the controller */
        char own[2] = {i % 11, i % 7};
        square(own, &b[i]);
    }
    for (int step = 0; step < gap / 200; step++) { FOUR(FOUR(SWEEP SWEEP)) } /* too many loops and accesses */
    for (int i = 50000; i < end; i++) index_of[i - 50000] -= i; /* runs on the array */
    for (int i = 0; i < n; i++) { FOUR(FOUR(FOUR(DIVIDE DIVIDE))) } /* would be too long */
    float sum = 0;
    for (int i = 0; i < n; i++) sum += f[i]; /* would change its rounding */
    for (int i = 0; i < n; i++) assert(b[i] == i % 11 * (i % 7) && a[N + i] == i); /* runs on the array */
    assert(sum == N * (N - 1) / 2);
}
