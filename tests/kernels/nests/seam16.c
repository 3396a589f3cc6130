/* The cheapest path down an image: each row needs three neighbours of the row above. */
#include "../kernel.h"

enum { H = 150, W = 500 };
uint8_t energy[H][W];
uint16_t cost[H][W];

static inline uint16_t least(uint16_t a, uint16_t b) { return a < b ? a : b; }

KERNEL void descend(void) {
    for (int y = 1; y < H; y++)
        for (int x = 1; x < W - 1; x++)
            cost[y][x] = energy[y][x] + least(cost[y - 1][x], least(cost[y - 1][x - 1], cost[y - 1][x + 1]));
}

int main(void) {
    FILL(uint8_t, energy, 0, 256);
    FILL(uint16_t, cost, 0, 256);
    MEASURE(descend());
    DIGEST(cost);
    return report(sizeof energy + sizeof cost, 5 * H * W);
}
