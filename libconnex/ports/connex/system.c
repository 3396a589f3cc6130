/* provides: __read __grow_heap clock */
#include <bits/system.h>
#include <connex.h>
#include <time.h>

enum { RECEIVE = 2, WAITING = 4 };

/* Where no host answers, standard input is the serial port, which never ends. */
long __read(int descriptor, void *data, size_t size) {
    long result = __host_call(__READ, descriptor, (long)data, size);
    if (result != __NO_HOST || descriptor != 0) return result;
    size_t count = 0;
    while (size && !__SERIAL[WAITING]) continue;
    while (count < size && __SERIAL[WAITING]) ((char *)data)[count++] = __SERIAL[RECEIVE];
    return count;
}

/* The heap may grow up to the four stacks and their guards, which start.s lays out. */
void *__grow_heap(size_t size) {
    enum { LIMIT = 0x1FF00000 - 4 * 0x1000000 };
    extern char __heap_start[];
    static char *end = __heap_start;
    if ((size_t)end > LIMIT || size > LIMIT - (size_t)end) return NULL;
    end += size;
    return end - size;
}

/* Simulated time, so that a program's measurements repeat exactly. The machine has no clock rate;
 * a nominal 100 MHz makes a timer tick one millisecond. */
clock_t clock(void) { return connex_cycles() / (100000000 / CLOCKS_PER_SEC); }
