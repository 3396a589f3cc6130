/* Steps to reach 1, with a `break` on overflow and a `continue`. */
#include "../kernel.h"

enum { N = 4096, MOST = 60 };
uint8_t steps[N];

KERNEL void walk(void) {
    for (int i = 0; i < N; i++) {
        uint16_t x = i + 1;
        int n;
        for (n = 0; n < MOST && x != 1; n++) {
            if (x % 2 == 0) {
                x /= 2;
                continue;
            }
            if (x > 21000) break;
            x = 3 * x + 1;
        }
        steps[i] = n;
    }
}

int main(void) {
    uint32_t rounds = 0;
    MEASURE(walk());
    for (int i = 0; i < N; i++) rounds += steps[i];
    DIGEST(steps);
    return report(N, 10 * rounds);
}
