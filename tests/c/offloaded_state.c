/* What an offloaded loop leaves in its variables, in the corners: empty rows, wide steps and early or late exits. */
#include "check.h"

enum { N = 3000, ROWS = 40 };
unsigned char bytes[ROWS][N], line[N + 1];
unsigned least[ROWS];
volatile int length = N;
volatile unsigned step = 1u << 21;

int main(void) {
    int n = length;
    for (int row = 0; row < ROWS; row++) {
        unsigned best = 30000;
        for (int i = row * 100; i < n; i++)
            if (bytes[row][i] < best) best = bytes[row][i];
        least[row] = best;
    }
    CHECK(least[0] == 0 && least[ROWS - 1] == 30000);

    long long total = 0;
    unsigned by = step;
    for (int i = 0; i < n - 952; i++) total += by, line[i] = 1;
    CHECK(total == 1LL << 32);

    for (int i = 0; i <= n; i++) line[i] = i;
    int i = 0, previous = 0;
    do {
        line[i] = 7 - previous;
        previous = line[i + 1];
    } while (++i < n);
    CHECK(line[N - 1] == (unsigned char)(7 - (N - 1)));

    bytes[0][1999] = 9, bytes[1][2000] = 1;
    int before = -1;
    for (i = 0; i < n; i++) {
        if (bytes[1][i]) break;
        before = bytes[0][i];
    }
    CHECK(i == 2000 && before == 9);

    for (i = 0; i <= n; i++) line[i] = i;
    previous = 0;
    for (i = N - 3; i >= 0; i--) bytes[2][i] = previous, previous = line[i + 2], before = line[i];
    CHECK(bytes[2][0] == 3 && before == 0);
}
