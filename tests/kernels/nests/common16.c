/* The longest common subsequence: a wavefront with a branch, and sides of different lengths. */
#include "../kernel.h"

enum { N = 384, M = 600 };
char left[N], right[M];
uint16_t length[N + 1][M + 1];

KERNEL int common(const char *a, int n, const char *b, int m) {
    for (int i = 1; i <= n; i++)
        for (int j = 1; j <= m; j++)
            if (a[i - 1] == b[j - 1]) length[i][j] = length[i - 1][j - 1] + 1;
            else if (length[i - 1][j] >= length[i][j - 1]) length[i][j] = length[i - 1][j];
            else length[i][j] = length[i][j - 1];
    return length[n][m];
}

int main(void) {
    int longest;
    FILL(char, left, 'a', 6);
    FILL(char, right, 'a', 6);
    MEASURE(longest = common(left, opaque(N), right, opaque(M)));
    DIGEST(length), DIGEST(longest);
    return report(sizeof length, 6 * N * M);
}
