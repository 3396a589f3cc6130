/* Frames beyond an offset's reach, variadic calls from frames of any size, and tests of small numbers. */
#include <stdarg.h>
#include "check.h"

#define APART __attribute__((noinline)) static

APART void mark_ends(volatile char *bytes, int count) { bytes[0] = 1, bytes[count - 1] = 2; }

APART int large(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j) {
    char bytes[100000];
    mark_ends(bytes, sizeof bytes);
    return bytes[0] + bytes[99999] + a + i + j;
}

APART long long sum_pairs(int count, ...) {
    va_list list;
    long long sum = 0;
    va_start(list, count);
    while (count--) sum += va_arg(list, int), sum += va_arg(list, long long);
    va_end(list);
    return sum;
}

#define FROM_FRAME(words)                                           \
    APART long long from_frame_##words(void) {                      \
        volatile int first[words] = {1};                            \
        return sum_pairs(3, first[0], 1LL << 33, 2, 5LL, 3, 7LL) + 1; \
    }
FROM_FRAME(1)
FROM_FRAME(2)

static int passed;
APART void pass(void) { passed++; }

APART void compare(int a) {
    if (a < 5) pass();
    if (a <= 7) pass();
    if (a > 9) pass();
    if (a >= 11) pass();
}

int main(void) {
    CHECK(large(HIDE(1), 2, 3, 4, 5, 6, 7, 8, HIDE(9), HIDE(10)) == 23);
    CHECK(from_frame_1() == (1LL << 33) + 19 && from_frame_2() == (1LL << 33) + 19);
    for (int a = 0; a < 15; a++) compare(HIDE(a));
    CHECK(passed == 5 + 8 + 5 + 4);
    BOTH(0x7fffffffu, +, 1u, 0x80000000u);
}
