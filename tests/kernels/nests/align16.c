/* Local alignment, with sizes that arrive at run time and a best score. */
#include "../kernel.h"

enum { M = 300, N = 400 };
char query[M], subject[N];
int16_t score[(M + 1) * (N + 1)];

static inline int larger(int a, int b) { return a > b ? a : b; }

KERNEL int align(int16_t *h, const char *a, int m, const char *b, int n) {
    int best = 0, pitch = n + 1;
    for (int i = 1; i <= m; i++)
        for (int j = 1; j <= n; j++) {
            int16_t diagonal = h[(i - 1) * pitch + j - 1] + (a[i - 1] == b[j - 1] ? 2 : -1);
            int16_t gap = larger(h[(i - 1) * pitch + j], h[i * pitch + j - 1]) - 1;
            int value = larger(0, larger(diagonal, gap));
            h[i * pitch + j] = value;
            best = larger(best, value);
        }
    return best;
}

int main(void) {
    int best;
    FILL(char, query, 'a', 4);
    FILL(char, subject, 'a', 4);
    MEASURE(best = align(score, query, opaque(M), subject, opaque(N)));
    DIGEST(score), DIGEST(best);
    return report(sizeof score, 12 * M * N);
}
