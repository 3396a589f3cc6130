/* A binary search of a sorted table, returning early on a match. */
#include "../kernel.h"

enum { N = 16384, ENTRIES = 200 };
int16_t keys[N], table[ENTRIES], place[N];

static inline int locate(int16_t key) {
    int low = 0, high = ENTRIES - 1;
    while (low <= high) {
        int middle = (low + high) / 2;
        if (table[middle] == key) return middle;
        if (table[middle] < key) low = middle + 1;
        else high = middle - 1;
    }
    return -low - 1;
}

KERNEL void search(void) {
    for (int i = 0; i < N; i++) place[i] = locate(keys[i]);
}

int main(void) {
    for (int i = 1; i < ENTRIES; i++) table[i] = table[i - 1] + 1 + next_random() % 9;
    FILL(int16_t, keys, 0, 1000);
    MEASURE(search());
    DIGEST(place);
    return report(4 * N, 8 * 10 * N);
}
