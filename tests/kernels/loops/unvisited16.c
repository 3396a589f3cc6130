/* The nearest node that has not been visited, and its label. */
#include "../kernel.h"

enum { N = 30000 };
int16_t distance[N], visited[N], label[N];
int result;

KERNEL int nearest(int n) {
    int least = INT16_MAX, found = -1;
    for (int i = 0; i < n; i++)
        if (distance[i] < least && !visited[i]) least = distance[i], found = label[i];
    return least + found;
}

int main(void) {
    FILL(int16_t, distance, 0, 30000);
    FILL(int16_t, visited, 0, 2);
    FILL(int16_t, label, 0, 1000);
    MEASURE(result = nearest(opaque(N)));
    DIGEST(result);
    return report(sizeof distance + sizeof visited, 4 * N);
}
