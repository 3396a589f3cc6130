/* provides: __errno_numbers __errno_location __checked */
#include <bits/system.h>

int __errno_numbers[__THREADS];

int *__errno_location(void) { return &__errno_numbers[__thread_index()]; }

long __checked(long result) {
    if (result >= 0) return result;
    *__errno_location() = -result;
    return -1;
}
