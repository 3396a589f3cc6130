/* The body of a parallel loop may create threads, and wait for them. */
#include "check.h"
#include <stdatomic.h>
#include <threads.h>

#ifndef __MACHINE_THREADS__
#define __MACHINE_THREADS__ 1
#endif

enum { N = 24, LENGTH = 2000 };
static short rows[N][LENGTH];
static thrd_t threads[N];
static atomic_int gate, finished;
static mtx_t mutex;

/* Its loops go to the array, so it needs a vector stack that nothing else uses. */
__attribute__((noinline)) static int work(void *row) {
    short *values = row;
    int sum = 0;
    for (int i = 0; i < LENGTH; i++) values[i] += i & 7;
    thrd_yield();
    for (int i = 0; i < LENGTH; i++) sum += values[i];
    return finished++, sum;
}

static int work_later(void *row) {
    while (!gate) thrd_yield();
    return work(row);
}

__attribute__((noinline)) static void create(int i, thrd_start_t start, void *row) {
    CHECK(thrd_create(&threads[i], start, row) == thrd_success);
}

__attribute__((noinline)) static void join(thrd_t thread, int rounds) {
    int result;
    CHECK(thrd_join(thread, &result) == thrd_success && result == rounds * LENGTH / 8 * 28);
}

/* Only the iterations from `first` on create a thread, so the loop's caller may be done before them. */
static void joined_inside(int first, int count, int rounds) {
#pragma omp parallel for
    for (int i = 0; i < count; i++)
        if (i < first) work(rows[i]);
        else create(i, work, rows[i]), join(threads[i], rounds);
}

static void joined_afterwards(int count, int rounds) {
#pragma omp parallel for
    for (int i = 0; i < count; i++) create(i, work_later, rows[i]);
    gate = 1;
    for (int i = 0; i < count; i++) join(threads[i], rounds);
}

/* Creates a thread while it holds what the loop's body waits for. */
static int create_under_the_lock(void *row) {
    mtx_lock(&mutex);
    gate = 1;
    while (gate != 2) thrd_yield();
    create(1, work, row);
    return mtx_unlock(&mutex);
}

__attribute__((noinline)) static void pass_the_lock(void) { gate = 2, mtx_lock(&mutex), mtx_unlock(&mutex); }

static void beside_a_creator(int count, int rounds) {
    gate = 0;
    mtx_init(&mutex, mtx_plain);
    create(0, create_under_the_lock, rows[0]);
    while (!gate) thrd_yield();
#pragma omp parallel for
    for (int i = 0; i < count; i++) pass_the_lock();
    thrd_join(threads[0], NULL);
    join(threads[1], rounds);
}

static int spin(void *unused) {
    while (gate) continue;
    return 0;
}

__attribute__((noinline)) static void clear(short *row) { *(volatile short *)row = 0; }

/* The end of a loop is no wait, so its caller takes on none of the threads that have yet to start. */
static void beside_spinners(int count) {
    gate = 1;
    for (int i = 0; i < 5; i++) create(i, spin, NULL);
#pragma omp parallel for
    for (int i = 0; i < count; i++) clear(rows[i]);
    gate = 0;
    for (int i = 0; i < 5; i++) join(threads[i], 0);
}

static int finish(void *unused) { return finished++; }

/* A thread that a helper creates starts when the loop ends, though nothing waits for it. */
static void started_by_the_end(int count) {
#pragma omp parallel for
    for (int i = 0; i < count; i++)
        if (i == count - 1) create(0, finish, NULL);
        else clear(rows[i + 1]);
    while (finished == 2 * N + 6)
        if (__MACHINE_THREADS__ == 1) thrd_yield();
    thrd_join(threads[0], NULL);
}

int main(void) {
    joined_inside(HIDE(N - 1), HIDE(N), 1);
    joined_inside(HIDE(0), HIDE(N), 2);
    joined_afterwards(HIDE(5), 3);
    beside_a_creator(HIDE(N), 4);
    CHECK(finished == 2 * N + 6);
    started_by_the_end(HIDE(N));
    beside_spinners(HIDE(N));
}
