/* Extremes under further conditions, and variables that keep a value from the chosen iteration. */
#include "twins.h"

short *volatile nowhere;

#define EACH for (int i = 0; i < n; i++)
#define ROWS for (int y = 0; y < 10; y++) for (int i = 500 * y; i < 500 * y + 400; i++)
#define KEEP(first, ...) int m = first, at = -1; __VA_ARGS__ return m + 65536u * at;
#define RANGE(low_, high_, ...) \
    int low = low_, high = high_, p = -1, q = -1; __VA_ARGS__ return low + 3 * high + 7 * p + 65536u * q;

TWINS(inside, KEEP(999, EACH { int x = a[i] >> 8; if (b[i] > 0 && x < m) m = x, at = i; }))
TWINS(outside, KEEP(999, EACH { int x = a[i] >> 8; if (x < m && x > -100 && i != 7) m = x, at = i; }))
TWINS(last_of_equals, KEEP(-128, EACH { int x = a[i] >> 8; if (x >= m && b[i] & 1) m = x, at = i; }))
TWINS(only_equals, KEEP(127, EACH { int x = a[i] >> 8; if (b[i] & 1 && x >= m) m = x, at = i; }))
TWINS(never, KEEP(k, EACH { int x = a[i]; if (b[i] + k > 40000 && x > m) m = x, at = i; }))
TWINS(skipping, KEEP(0, EACH { if (b[i] < 0) continue; int x = a[i] & 1023; if (x > m) m = x, at = i; }))
TWINS(parted, KEEP(0, EACH { int x = a[i], s = x > m ? i : at, t = x > m ? x : m; if (b[i] < 0) m = t; else at = s; }))
TWINS(in_each_row, int sum = 0; for (int y = 0; y < 10; y++) {
    int m = 0, v = -1;
    for (int i = 0; i < 500; i++) { int x = a[i] ^ y << 11; if (x > m && i != y) m = x, v = b[i]; }
    b[5500 + y] = v, sum += m; } return sum;)
TWINS(in_any_row, int flag = 1; for (int y = 0; y < 10; y++) {
    for (int i = 0; i < n / 10; i++) if (a[500 * y + i] > 32700) flag = -5 * k;
    b[y] = y; } return flag;)

TWINS(labelled, KEEP(999, EACH { int x = a[i] >> 8; if (x < m) m = x, at = b[i]; }))
TWINS(far_label, KEEP(999, EACH { int x = a[i] >> 8; if (x >= m || b[i] & 1) continue; m = x, at = b[i + 9]; }))
TWINS(reset, KEEP(999, EACH { int x = a[i] >> 4; if (i % 1000 == 0) m = 2000; else if (x < m && b[i] & 1) m = x, at = i; }))
TWINS(last_label, KEEP(0, EACH if (a[i] > 30000) at = b[i + 1] * 3;))
TWINS(overwritten_label, KEEP(0, EACH { if (a[i] > 30000) at = b[i]; b[i] += 5; }))
TWINS(no_label, short *p = nowhere; KEEP(-40000 * k, EACH { int x = a[i]; if (x < m) m = x, at = p[i]; }))

TWINS(either, int first = a[0]; RANGE(first, first, EACH { int x = a[i]; if (x < low) low = x; else if (x > high) high = x; }))
TWINS(either_place, int first = a[0] >> 8;
    RANGE(first, first, EACH { int x = a[i] >> 8; if (x >= high) high = x, p = i; else if (x < low) low = x, q = i; }))
TWINS(either_equal, RANGE(0, 0, EACH { int x = a[i] & 0; if (x >= high) high = x, p = i; else if (x <= low) low = x, q = i; }))
TWINS(either_in_rows, RANGE(k, k, ROWS { int x = a[i]; if (x < low) low = x; else if (x > high) high = x; }))
TWINS(crossed, RANGE(40000, -40000, EACH { int x = 30000 - i + (a[i] & 0); if (x < low) low = x; else if (x > high) high = x; }))

int main(void) {
    fill_twins();
    COMPARE(inside);
    COMPARE(outside);
    COMPARE(last_of_equals);
    COMPARE(only_equals);
    COMPARE(never);
    COMPARE(skipping);
    COMPARE(parted);
    COMPARE(in_each_row);
    COMPARE(in_any_row);
    COMPARE(labelled);
    COMPARE(far_label);
    COMPARE(reset);
    COMPARE(last_label);
    COMPARE(overwritten_label);
    COMPARE(no_label);
    COMPARE(either);
    COMPARE(either_place);
    COMPARE(either_equal);
    COMPARE(either_in_rows);
    COMPARE(crossed);
}
