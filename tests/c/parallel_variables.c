/* Under `omp parallel for`, what is declared inside the loop is each thread's own, and the rest is shared. */
#include "check.h"

enum { N = 600 };
short in[N + 1], out[N];

__attribute__((noinline)) static void fill(short *four, int first) {
    for (int j = 0; j < 4; j++) four[j] = first + j;
}

__attribute__((noinline)) static int sum(const short *four) { return four[0] + four[1] + four[2] + four[3]; }

__attribute__((noinline)) static void use_the_stack(void) {
    volatile short frame[4 * N];
    for (int j = 0; j < 4 * N; j++) frame[j] = j;
}

static void check_sums(void) {
    for (int i = 0; i < N; i++) CHECK(out[i] == 4 * in[i] + 6), out[i] = 0;
}

/* The optimizer works these addresses out before the loop. */
static void own(int k) {
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        short scratch[12];
        fill(scratch + k, in[i]);
        out[i] = sum(scratch + k);
    }
    check_sums();
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        _Alignas(32) short scratch[4];
        fill(scratch, in[i]);
        out[i] = sum(scratch);
    }
    check_sums();
}

/* Nothing but the loop uses the array, which carries data from one run to the next. */
static void kept(int steps) {
    short totals[N];
    for (int step = 0; step < steps; step++) {
#pragma omp parallel for
        for (int i = 0; i < N; i++) out[i] = totals[i] = step ? totals[i] + in[i] : 6;
        use_the_stack();
    }
}

__attribute__((always_inline)) static inline void advance(short *totals, int step) {
#pragma omp parallel for
    for (int i = 0; i < N; i++) out[i] = totals[i] = step ? totals[i] + in[i] : 6;
}

static void kept_by_the_caller(int steps) {
    short totals[N];
    for (int step = 0; step < steps; step++) advance(totals, step), use_the_stack();
}

/* Only the loop uses this small structure. */
static void kept_in_a_structure(int steps) {
    struct { short each[16]; } state;
    for (int step = 0; step < steps; step++) {
#pragma omp parallel for
        for (int i = 0; i < 16; i++) {
            short four[4];
            fill(four, in[i]);
            out[i] = state.each[i] = step ? state.each[i] + sum(four) : 0;
        }
        use_the_stack();
    }
    for (int i = 0; i < 16; i++) CHECK(out[i] == (steps - 1) * (4 * in[i] + 6));
}

/* The outer loop's threads each have the array, and the inner loop's share it. */
static void kept_by_an_outer_loop(int halves, int steps) {
#pragma omp parallel for
    for (int half = 0; half < halves; half++) {
        short totals[N / 2];
        for (int step = 0; step < steps; step++) {
#pragma omp parallel for
            for (int i = 0; i < N / 2; i++) {
                short four[4];
                fill(four, in[half * N / 2 + i]);
                out[half * N / 2 + i] = totals[i] = step ? totals[i] + sum(four) / 4 - 1 : 6;
            }
            use_the_stack();
        }
    }
}

__attribute__((noinline)) static void halve(int *total) { *total /= 2; }

/* The call sees each total as it grows. */
static void seen_by_a_call(int *totals, int rows, int length) {
#pragma omp parallel for
    for (int y = 0; y < rows; y++)
        for (int j = 0; j < length; j++) totals[y] += 10, halve(&totals[y]);
}

int main(void) {
    for (int i = 0; i < N; i++) in[i] = i * 7 % 101;
    own(HIDE(3));
    kept(HIDE(5));
    check_sums();
    kept_by_the_caller(HIDE(5));
    check_sums();
    kept_in_a_structure(HIDE(5));
    kept_by_an_outer_loop(HIDE(2), HIDE(5));
    check_sums();
    static int totals[N];
    seen_by_a_call(totals, HIDE(N), HIDE(50));
    for (int i = 0; i < N; i++) CHECK(totals[i] == 9);

    /* One thread keeps the order of the iterations. */
#pragma omp parallel for num_threads(1)
    for (int i = 0; i < N; i++) in[i + 1] = in[i] + sum((short[]){0, 0, 0, 1});
    CHECK(in[N] == N);
}
