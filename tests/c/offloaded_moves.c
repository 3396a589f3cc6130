/* Long copies and fills, alone and in nests, and inner loops that a condition skips. */
#include <math.h>

#include "twins.h"

#define UPTO(q, count) for (int q = 0; q < count; q++)

unsigned char from[9000], to[9000];
float numbers[600], results[600];

static void check_length(int length, int start) {
    UPTO(i, 9000) to[i] = 1;
    memset(to + start, 0x280 + start, length);
    int wrong = 0;
    UPTO(i, 9000) wrong += to[i] != (i >= start && i < start + length ? 0x80 + start : 1);
    memcpy(to + start, from + 7, length);
    memcpy(to + start, to + start * one, length);
    UPTO(i, 9000) wrong += to[i] != (i >= start && i < start + length ? from[i - start + 7] : 1);
    CHECK(!wrong);
}

TWINS(cropped, UPTO(y, 9) memcpy((char *)b + 1000 * y + k, (char *)a + 700 * y, 555 * k);)
TWINS(cleared_rows, UPTO(y, 10) { memset((short *)b + 256 * y, 0, 512); UPTO(q, 9) UPTO(x, 256) b[256 * y + x] += a[y + q] * a[300 * q + x]; })
TWINS(moved_down, UPTO(y, 9) memcpy((short *)a + 500 * y + 500, (short *)a + 500 * y, 900 * k);)
TWINS(empty_rows, UPTO(y, 200) memset((char *)a + y, y, k - 1);)
TWINS(skipped_rows, UPTO(y, 10) if (a[y] > 0) UPTO(x, n / 10) b[500 * y + x] += a[x];)
TWINS(sparse, UPTO(y, 10) UPTO(q, 20) { int weight = a[20 * y + q] >> 14; if (!weight) continue;
    int share = 1000 / weight; UPTO(x, 256) b[256 * y + x] += share * a[256 * q + x]; })
TWINS(closed, UPTO(q, 40) UPTO(y, 40) if (a[128 * y + q] & 1) UPTO(x, 128) a[128 * y + x] ^= a[128 * q + x] & 0x7f00;)

__attribute__((noinline)) static double whole(double x) { return x; }

static void check_doubles(void) {
    UPTO(i, 600) numbers[i] = ours[0][i] / 7.0f;
    UPTO(i, 600) { float size = fabs(numbers[i]), root = sqrt(size), low = floor(numbers[i]); results[i] = root + low; }
    UPTO(i, 600) {
        float size = fabs(whole(numbers[i]));
        CHECK(results[i] == (float)sqrt(whole(size)) + (float)floor(whole(numbers[i])));
        CHECK(sqrt(size) == sqrt(whole(size)));
    }
}

int main(void) {
    fill_twins();
    memcpy(from, ours, sizeof from);
    static const short lengths[] = {0, 511, 512, 527, 528, 529, 768, 1024, 1055, 1056, 1057, 4096, 4097, 4351, 8990};
    UPTO(each, 15) check_length(lengths[each] * one, each % 4);
    COMPARE(cropped);
    COMPARE(cleared_rows);
    COMPARE(moved_down);
    COMPARE(empty_rows);
    COMPARE(skipped_rows);
    COMPARE(sparse);
    COMPARE(closed);
    check_doubles();
}
