/* Four threads add to one counter under the paper's mutex while timer interrupts fire. */
#include <assert.h>
#include <connex.h>
#include <stdatomic.h>
#include <stdio.h>
#include <threads.h>

enum { ROUNDS = 3000 };

static struct mutex lock;
static volatile int counter;
static atomic_int ticks, messages;

static void on_tick(void) {
    volatile int divisor = 7;
    ticks += 12345 % divisor / 4;
}

static void on_message(int sender, uint32_t message) { messages += message * (sender + 1) << 8 * connex_thread(); }

static int add(void *argument) {
    for (int i = 0; i < ROUNDS; i++) {
        mutex_lock(&lock), mutex_lock(&lock);
        counter += (i * 70001ull >> 32) + (i + 5) % (i + 4);
        mutex_unlock(&lock), mutex_unlock(&lock);
    }
    return (void)argument, getSWThreadId();
}

int main(void) {
    thrd_t threads[3];
    uint64_t start = connex_cycles();
    connex_start_timer(1, on_tick);
    for (int i = 0; i < 3; i++) thrd_create(&threads[i], add, NULL);
    connex_on_interrupt(on_message);
    for (int thread = 0; thread < CONNEX_THREADS; thread++) connex_interrupt(thread, 1);
    int ids = 1 << add(NULL), id;
    for (int i = 0; i < 3; i++) thrd_join(threads[i], &id), ids |= 1 << id;
    connex_stop_timer();
    int elapsed = (connex_cycles() - start) / CONNEX_CYCLES_PER_TICK;
    assert(ticks > 10 && ticks <= elapsed && ticks >= elapsed * 9 / 10 - 1);

    /* These threads have stopped. */
    for (int thread = 0; thread < CONNEX_THREADS; thread++) connex_interrupt(thread, 2);
    while (messages != 0x03030303 >> 8 * (4 - CONNEX_THREADS)) continue;
    printf("%d %d %d\n", counter, __builtin_popcount(ids), connex_interrupt(CONNEX_THREADS, 0));
    return 0;
}
