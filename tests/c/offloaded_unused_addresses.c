/* An address that a loop never comes to use may be anything. */
#include "check.h"

enum { N = 3000, ROWS = 10 };
short values[N], valid[N];
unsigned char indices[N];
int counts[4];
extern int missing_count __attribute__((weak));
extern short missing_table[256] __attribute__((weak));

#define LOOP __attribute__((noinline)) int

LOOP least(const short *a, const short *fallback, int n) {
    int best = 1000, at = -1;
    for (int i = 0; i < n; i++)
        if (a[i] < best && (valid[i] || *fallback)) best = a[i], at = i;
    return at;
}

LOOP least_in_rows(const short *a, const short *fallbacks, int rows, int n) {
    int best = 1000, at = -1;
    for (int j = 0; j < rows; j++)
        for (int i = 0; i < n; i++)
            if (a[j * n + i] < best && (valid[i] || fallbacks[j])) best = a[j * n + i], at = j * n + i;
    return at;
}

LOOP count_in(const short *a, int slot, int n) {
    for (int i = 0; i < n; i++)
        if (a[i] > 5) counts[slot]++;
    return counts[0];
}

LOOP count_in_missing(const short *a, int n) {
    for (int i = 0; i < n; i++)
        if (a[i] > 5) missing_count++;
    return 0;
}

LOOP sum_from_missing(const short *a, int n) {
    int sum = 0;
    for (int i = 0; i < n; i++)
        if (a[i] > 5) sum += missing_table[indices[i]];
    return sum;
}

int main(void) {
    volatile int n = N;
    values[0] = -5, valid[0] = 1;
    CHECK(least(values, 0, n) == 0);
    CHECK(least_in_rows(values, 0, n / 300, n / ROWS) == 0);
    /* On Connex these pass through the stacks, the gaps between them and the end of memory. */
    for (int slot = 0x06E00000; slot < 0x08200000; slot += 0x100000) CHECK(count_in(values, slot, n) == 0);
    CHECK(count_in_missing(values, n) == 0);
    CHECK(sum_from_missing(values, n) == 0);
}
