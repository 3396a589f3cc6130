/* provides: __errno_location __checked */
#include <bits/system.h>

static int numbers[__THREADS];

int *__errno_location(void) { return &numbers[__thread_index()]; }

long __checked(long result) {
    if (result >= 0) return result;
    *__errno_location() = -result;
    return -1;
}
