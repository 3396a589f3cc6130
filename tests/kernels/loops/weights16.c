/* The total weight of each class. */
#include "../kernel.h"

enum { N = 40000, CLASSES = 64 };
uint8_t classes[N];
int16_t weights[N];
int32_t totals[CLASSES];

KERNEL void weigh(void) {
    for (int i = 0; i < N; i++) totals[classes[i] % CLASSES] += weights[i];
}

int main(void) {
    FILL(uint8_t, classes, 0, 200);
    FILL(int16_t, weights, -100, 200);
    MEASURE(weigh());
    DIGEST(totals);
    return report(sizeof classes + sizeof weights, 5 * N);
}
