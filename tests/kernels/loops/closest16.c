/* The position of the point nearest to a target, by city-block distance. */
#include "../kernel.h"

#include <stdlib.h>

enum { N = 25000 };
struct Point { int16_t x, y; } points[N];

KERNEL int closest(const struct Point *p, int n, struct Point target) {
    int best = -1, least = 32767;
    for (int i = 0; i < n; i++) {
        int distance = abs(p[i].x - target.x) + abs(p[i].y - target.y);
        if (distance < least) least = distance, best = i;
    }
    return best;
}

int main(void) {
    int found;
    FILL(int16_t, points, -4000, 8000);
    MEASURE(found = closest(points, opaque(N), (struct Point){opaque(123), opaque(-456)}));
    DIGEST(found);
    return report(4 * N, 16 * N);
}
