/* Each row of the table comes from the one before, shifted by an item's weight. */
#include "../kernel.h"

enum { ITEMS = 60, CAPACITY = 2000 };
int16_t weight[ITEMS], value[ITEMS], best[ITEMS + 1][CAPACITY + 1];

KERNEL void pack(void) {
    for (int i = 1; i <= ITEMS; i++)
        for (int w = 0; w <= CAPACITY; w++) {
            int16_t without = best[i - 1][w];
            best[i][w] = without;
            if (w >= weight[i - 1]) {
                int16_t with = best[i - 1][w - weight[i - 1]] + value[i - 1];
                if (with > without) best[i][w] = with;
            }
        }
}

int main(void) {
    FILL(int16_t, weight, 1, 150);
    FILL(int16_t, value, 1, 300);
    MEASURE(pack());
    DIGEST(best);
    return report(sizeof best, 5 * ITEMS * CAPACITY);
}
