/* A copy that stops at a zero byte. */
#include "../kernel.h"

enum { N = 50000 };
char text[N], upper[N];

KERNEL int shout(char *restrict to, const char *restrict from, int n) {
    int i;
    for (i = 0; i < n && from[i]; i++) to[i] = from[i] >= 'a' && from[i] <= 'z' ? from[i] - 32 : from[i];
    return i;
}

int main(void) {
    int length;
    FILL(char, text, 32, 95);
    text[N - 777] = 0;
    MEASURE(length = shout(upper, text, opaque(N)));
    DIGEST(upper), DIGEST(length);
    return report(2 * N, 6 * N);
}
