/* Loops that update a fixed place in some iterations only, or in none. */
#include <errno.h>
#include <math.h>

#include "twins.h"

struct tally { int above, below; long long sum; } tally;
int flag;
float roots[2][1000];
short *volatile nowhere;
const short constant = 5;

#define EACH for (int i = 0; i < n; i++)

TWINS(counted, flag = 3; EACH if (a[i] > 1000) flag++; return flag;)
TWINS(flagged, flag = 0; EACH if (a[i] > 32000) a[i] = 32000, flag = k; return flag;)
TWINS(in_fields, struct tally *t = &tally + k - 1; *t = (struct tally){0};
    EACH { if (a[i] > 0) t->above++; else t->below++, t->sum += a[i]; }
    return t->above + 3 * t->below + t->sum;)
TWINS(peak_and_place, EACH if (a[i] > b[5500 * k]) b[5500 * k] = a[i], b[5501] = i;)
TWINS(one_place_twice, EACH { if (a[i] & 1) b[k]++; else b[1] ^= 5; })
TWINS(among_the_elements, EACH if (a[i] > 0) a[4000 * k] -= 77;)
TWINS(in_rows, for (int y = 0; y < 10; y++) for (int x = 0; x < n / 10; x++) if (a[500 * y + x] < 0) b[k] += y;)
TWINS(until_it_is_n, b[k] = 0; EACH { b[k]++; if (a[i] < 0) b[2] |= 1 << (i & 7); })
TWINS(read_at_last, EACH b[4999 * k] = a[i] + b[i], a[i] = i;)
TWINS(odd_one_out, int before = -1; for (int i = 0; i < 4001; i++) b[i] = before + a[5000 + i / 8] + a[i / 2], before = a[i];)
TWINS(null, short *p = nowhere; EACH if (a[i] + k > 40000) ++*p;)
TWINS(odd, int *p = (int *)((char *)nowhere - 3); EACH if (a[i] + k > 40000) *p = i;)
TWINS(read_only, short *p = (short *)&constant + k - 1; EACH if (a[i] + k > 40000) *p = 0; return *p;)

__attribute__((noinline)) static float root(float x) { return sqrtf(x); }

static void check_roots(unsigned mask, int error) {
    static unsigned words[1000];
    unsigned state = 1;
    for (int i = 0; i < 1000; i++) words[i] = (state = state * 1664525 + 1013904223) & mask;
    words[1] = 0, words[2] = 0x80000000, words[3] = 0x7f800000, words[4] = 1, words[5] = 0xffc00000;
    memcpy(roots[0], words, sizeof roots[0]);
    errno = 0;
    for (int i = 0; i < 1000; i++) roots[1][i] = sqrtf(roots[0][i]);
    CHECK(errno == error);
#pragma GCC novector
    for (int i = 0; i < 1000; i++) roots[0][i] = root(roots[0][i]);
    CHECK(!memcmp(roots[0], roots[1], sizeof roots[0]));
}

int main(void) {
    fill_twins();
    COMPARE(counted);
    COMPARE(flagged);
    COMPARE(in_fields);
    COMPARE(peak_and_place);
    COMPARE(one_place_twice);
    COMPARE(among_the_elements);
    COMPARE(in_rows);
    COMPARE(until_it_is_n);
    COMPARE(read_at_last);
    COMPARE(odd_one_out);
    COMPARE(null);
    COMPARE(odd);
    COMPARE(read_only);
    check_roots(0x7fffffff, 0);
    check_roots(0x807fffff, EDOM);
}
