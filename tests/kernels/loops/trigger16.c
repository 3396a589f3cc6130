/* A search that leaves early: the first rising edge through a level. */
#include "../kernel.h"

enum { N = 60000, AT = 51234 };
int16_t trace[N];

KERNEL int trigger(const int16_t *s, int n, int16_t level) {
    for (int i = 1; i < n; i++)
        if (s[i - 1] < level && s[i] >= level) return i;
    return -1;
}

int main(void) {
    int at;
    FILL(int16_t, trace, -1000, 2000);
    trace[AT] = trace[AT + 700] = 3000;
    MEASURE(at = trigger(trace, opaque(N), opaque(2000)));
    DIGEST(at);
    return report(2 * AT, 4 * AT);
}
