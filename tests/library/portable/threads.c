/* More threads than any machine has, which all meet, allocate and keep values of their own. */
#include <assert.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <threads.h>

enum { THREADS = 7, ROUNDS = 40 };

static mtx_t lock;
static cnd_t changed;
static int arrived, counter, calls;
static atomic_int destroyed, detached;
static atomic_llong wide;
static thread_local int own = 5;
static tss_t key;
static once_flag once = ONCE_FLAG_INIT;

static void destroy(void *value) { free(value), destroyed++; }
static void set_up(void) { calls++, tss_create(&key, destroy); }

static int work(void *argument) {
    int number = *(int *)argument;
    call_once(&once, set_up);
    tss_set(key, malloc(10));
    own += number;
    mtx_lock(&lock);
    arrived++, cnd_broadcast(&changed);
    while (arrived % THREADS) cnd_wait(&changed, &lock);
    mtx_unlock(&lock);
    for (int i = 0; i < ROUNDS; i++) {
        int *volatile block = malloc(4 + 12 * i);
        errno = *block = number;
        mtx_lock(&lock);
        int seen = counter;
        thrd_yield();
        counter = seen + 1;
        mtx_unlock(&lock);
        atomic_fetch_add(&wide, 1ll << 31);
        assert(*block == number && errno == number && own == 5 + number && tss_get(key));
        free(block);
    }
    if (number % 2) thrd_exit(own);
    return own;
}

static int last(void *argument) {
    while (!atomic_load(&detached)) thrd_yield();
    return puts(argument);
}

int main(void) {
    thrd_t threads[THREADS];
    int numbers[THREADS], result;
    own = 100;
    mtx_init(&lock, mtx_timed), cnd_init(&changed);
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < THREADS; i++) numbers[i] = i, assert(thrd_create(&threads[i], work, &numbers[i]) == thrd_success);
        for (int i = 0; i < THREADS; i++) thrd_join(threads[i], &result), printf("%d ", result);
        printf("| %d %d %d %d %lld\n", counter, calls, own, destroyed, wide);
    }
    mtx_lock(&lock);
    printf("%d %d\n", mtx_trylock(&lock) == thrd_busy, cnd_timedwait(&changed, &lock, &(struct timespec){1, 0}) == thrd_timedout);
    thrd_create(&threads[0], last, "outlives main"), thrd_detach(threads[0]);
    thrd_sleep(&(struct timespec){0, 20000}, NULL);
    detached = 1;
    thrd_exit(3);
}
