/* Each particle is a little state machine: a switch inside a loop that it leaves by break. */
#include "../kernel.h"

enum { N = 8192, MOST = 60 };
enum State { RISING, FALLING, BOUNCING, RESTING };
int16_t speed[N], height[N], steps[N];

KERNEL void simulate(int n) {
    for (int i = 0; i < n; i++) {
        enum State state = RISING;
        int16_t v = speed[i], h = 0, t;
        for (t = 0; t < MOST; t++) {
            switch (state) {
            case RISING:
                h += v, v -= 9;
                if (v <= 0) state = FALLING;
                break;
            case FALLING:
                h += v, v -= 9;
                if (h <= 0) state = BOUNCING;
                break;
            case BOUNCING:
                h = 0, v = -v >> 1;
                state = v < 12 ? RESTING : RISING;
                break;
            default: break;
            }
            if (state == RESTING) break;
        }
        height[i] = h, steps[i] = t;
    }
}

int main(void) {
    uint32_t rounds = 0;
    FILL(int16_t, speed, 40, 100);
    MEASURE(simulate(opaque(N)));
    for (int i = 0; i < N; i++) rounds += steps[i];
    DIGEST(height), DIGEST(steps);
    return report(6 * N, 18 * rounds);
}
