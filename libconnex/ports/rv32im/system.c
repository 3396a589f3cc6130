/* provides: __grow_heap clock */
#include <bits/system.h>
#include <time.h>

void *__grow_heap(size_t size) {
    size_t end = __host_call(__BRK, 0), wanted = end + size;
    return wanted >= end && (size_t)__host_call(__BRK, wanted) == wanted ? (void *)end : NULL;
}

clock_t clock(void) {
    struct timespec used;
    if (clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used)) return -1;
    return used.tv_sec * CLOCKS_PER_SEC + used.tv_nsec / (1000000000 / CLOCKS_PER_SEC);
}
