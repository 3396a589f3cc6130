#include <stdint.h>
#include <stdio.h>

enum { N = 4096 };
int16_t in[N], out[N];
volatile int odd, rounds = 1000;

__attribute__((noinline)) void count(int n) {
    for (int i = 0; i < n; i++)
        if (i % 10 < 3) odd++;
}

__attribute__((noinline)) void clip(void) {
    for (int i = 0; i < N; i++) {
        int16_t x = in[i];
        if (x >= 1000) x = 1000 + x / (x - 900);
        out[i] = x;
    }
}

__attribute__((noinline)) void settle(void) {
    for (int i = 0; i < N; i++) {
        int16_t x = out[i] | 512, steps = 0;
        while (x > 1) x >>= 1, steps += x & 1;
        in[i] = steps;
    }
}

int main(void) {
    unsigned sum = 0;
    for (int i = 0; i < N; i++) in[i] = i < 300 ? 2000 + i : i % 500;
    count(rounds), count(rounds), clip(), settle();
    for (int i = 0; i < N; i++) sum = sum * 31 + in[i] + out[i];
    printf("%d %u\n", odd, sum);
}
