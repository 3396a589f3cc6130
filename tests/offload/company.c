/* An offloaded loop, copy or fill stays right in other threads, in an interrupt handler, inside `where` and beside `localMemory`. */
#include <assert.h>
#include <connex.h>
#include <string.h>
#include <threads.h>
#include <vector.h>

enum { N = 3001, USERS = 6 };
int16_t in[N], out[USERS][N];
volatile int length = N, ticks;

__attribute__((noinline)) static int work(int16_t *to, int16_t by) {
    int sum = 0, n = length;
    for (int i = 0; i < n; i++) sum += to[i] = in[i] + by;
    return sum;
}

static void check(int user, int16_t by) {
    int sum = work(out[user], by);
#pragma GCC novector
    for (int i = 0; i < N; i++) {
        assert(out[user][i] == in[i] + by);
        sum -= out[user][i];
    }
    assert(sum == 0);
    memset(out[user], by, 2 * length);
    memcpy(out[user], in + user, length - 1);
#pragma GCC novector
    for (int i = 0; i < N; i++) assert(out[user][i] == (i < N / 2 ? in[i + user] : (int16_t)(0x101 * (by & 255))));
}

static int in_thread(void *user) {
    for (int round = 0; round < 4; round++) check((int)user, round);
    return 0;
}

static void on_tick(void) { check(USERS - 1, ++ticks); }

int main(void) {
    for (int i = 0; i < N; i++) in[i] = i * 7;
    for (int line = 0; line < LOCAL_LINES; line++) localMemory[line] = INDEX + line;

    uint64_t start = connex_cycles();
    work(out[0], 0);
    assert(connex_cycles() - start < 2 * N); /* so it is on the array */

    vector kept = INDEX;
    where (INDEX < 5) {
        check(0, 9);
        kept = 0;
    }
    assert(reduceSum(kept) == CELLS * (CELLS - 1) / 2 - 10);

    connex_start_timer(3, on_tick);
    for (int others = 1; others < CONNEX_THREADS; others++) {
        thrd_t threads[CONNEX_THREADS];
        for (int each = 0; each < others; each++) assert(thrd_create(&threads[each], in_thread, (void *)(each + 1)) == thrd_success);
        in_thread(0);
        for (int each = 0; each < others; each++) thrd_join(threads[each], 0);
    }
    while (ticks < 3) work(out[0], 1);
    connex_stop_timer();

    for (int line = 0; line < LOCAL_LINES; line++) assert(!reduceOr(localMemory[line] != INDEX + line));
}
