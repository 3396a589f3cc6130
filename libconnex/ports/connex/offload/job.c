/* provides: __offload_run __offload_run_calls __offload_help __offload_next __offload_meet __offload_await __offload_reach */
/* Runs the worker of an offloaded loop on this thread and on those that are idle.
 *
 * The helpers' vector stacks, and the lines for tables, are cut from the caller's own vector stack,
 * so a job takes nothing that another thread or `localMemory` has. */
#include <bits/start.h>
#include <bits/system.h>

#include "lines.h"

/* The compiler puts the loop's arguments and totals after this. */
struct offload_job {
    int threads;
    volatile int next;
    unsigned shared;
    volatile int arrived;
};
typedef void offload_worker(struct offload_job *, int index);

/* What the borrowed threads start from; a job record, as start.s reads it. The caller fills the one
 * of the first helper and calls that, so that its own first transfer is not held up. Each helper
 * takes its part, and calls the next. */
static struct crew {
    _Alignas(16) void (*enter)(void);
    offload_worker *worker;
    struct offload_job *job;
    unsigned uncalled, started;
    unsigned vector_stack, frame, tls_offset;
    /* For each helper in the order of starting, until it is done. */
    volatile union {
        unsigned any;
        char each[4];
    } running;
} crews[__THREADS];

enum { ALL = (1 << __THREADS) - 1 };

extern char __tdata_start[], __tdata_end[];

void __offload_enter(void);
__attribute__((weak)) void thrd_yield(void), __start_waiting_threads(void);

static inline int increment(volatile int *word) {
    int old;
    do old = *word;
    while (__builtin_expect((int)__swap_if(word, old, old + 1) != old, 0));
    return old;
}

/* The lowest member, and the size, of a set of up to 3 threads among 4. The constants hold two bits for each set. */
static inline unsigned first_of(unsigned threads) { return 0x12131210u >> 2 * threads & 3; }
static inline unsigned count_of(unsigned threads) { return 0x3ee9e994u >> 2 * threads & 3; }

static inline void call_helper(struct crew *crew, unsigned thread) {
    __asm__ volatile("swi %0,%0" : : "r"((unsigned)crew + CALLING + thread) : "memory");
}

/* Takes up to `wanted` idle threads, and returns them as a bit set. */
static inline unsigned borrow(int wanted) {
    unsigned busy, taken;
    do {
        busy = __threads_busy;
        taken = ALL ^ busy;
        if (__builtin_expect(wanted < __THREADS - 1, 0))
            while ((int)count_of(taken) > wanted) taken &= taken - 1;
    } while (__builtin_expect(__swap_if(&__threads_busy, busy, busy | taken) != busy, 0));
    return taken;
}

static inline void give_back(unsigned taken) {
    unsigned busy;
    do busy = __threads_busy;
    while (__builtin_expect(__swap_if(&__threads_busy, busy, busy & ~taken) != busy, 0));
}

/* `frame` is the vector stack that one worker needs, or -1 for an equal share of what there is, and
 * `shared` is what the tables need. Returns the number of workers that did the job, or 0 if the
 * caller must run the original loop. */
__attribute__((always_inline)) static inline int run(struct offload_job *job, offload_worker *worker, int threads,
                                                     int frame, int shared, void (*wait)(void)) {
    unsigned self = __thread_index(), top = vector_stack();
    int room = top - __vector_stack_limit[self] - shared;
    if (__builtin_expect(frame < 0, 0)) frame = room / threads & -4;
    if (__builtin_expect(__in_interrupt[self], 0)) return 0;
    while (__builtin_expect(threads * frame > room, 0))
        if (--threads == 0) return 0;

    unsigned below = top - shared, taken = threads > 1 ? borrow(threads - 1) : 0;
    job->shared = below;
    job->arrived = 0;
    if (!taken) {
        job->next = job->threads = 1;
        set_vector_stack(below);
        worker(job, 0);
        set_vector_stack(top);
        return 1;
    }

    unsigned helpers = count_of(taken), first = first_of(taken);
    struct crew *crew = &crews[first];
    job->next = job->threads = helpers + 1;
    crew->enter = __offload_enter;
    crew->worker = worker;
    crew->job = job;
    crew->uncalled = taken;
    crew->started = 0;
    crew->vector_stack = below;
    crew->frame = frame;
    crew->tls_offset = __tls_offset[self];
    crew->running.any = (1 << 8 * helpers) - 1;
    call_helper(crew, first);

    set_vector_stack(below - helpers * frame);
    worker(job, 0);
    while (crew->running.any) wait();
    set_vector_stack(top);
    give_back(taken);
    return helpers + 1;
}

int __offload_run(struct offload_job *job, offload_worker *worker, int threads, int frame, int shared) {
    return run(job, worker, threads, frame, shared, __pause);
}

/* For a body that makes calls. It may create threads or wait for them, so in a program that has any
 * they get turns while the caller waits, and hardware threads when the loop ends. */
int __offload_run_calls(struct offload_job *job, offload_worker *worker, int threads, int frame, int shared) {
    /* Helpers have no thread-local variables of their own, and a callee may take the caller's for its own. */
    if (__tdata_end - __tdata_start > 0) threads = 1;
    /* The functions called must see the mask of a `where`, which only this thread has. */
    if (__where_mask[__thread_index()]) threads = 1;
    __atomic_fetch_add(&__loops_with_calls, 1, __ATOMIC_SEQ_CST);
    int workers = run(job, worker, threads, frame, shared, thrd_yield ? thrd_yield : __pause);
    __atomic_fetch_sub(&__loops_with_calls, 1, __ATOMIC_SEQ_CST);
    if (__start_waiting_threads) __start_waiting_threads();
    return workers;
}

/* What a borrowed thread does once it has a stack. */
void __offload_help(struct crew *crew) {
    unsigned self = __thread_index(), place = crew->started++, top = crew->vector_stack;
    unsigned uncalled = crew->uncalled ^= 1 << self;
    __vector_stack_limit[self] = crew->vector_stack -= crew->frame;
    __tls_offset[self] = crew->tls_offset;
    if (uncalled) call_helper(crew, first_of(uncalled));
    set_vector_stack(top);
    crew->worker(crew->job, place + 1);
    crew->running.each[place] = 0;
}

/* The number of a tile that no worker has had. */
int __offload_next(struct offload_job *job) { return increment(&job->next); }

/* Waits until every worker has come here for the nth time. */
void __offload_meet(struct offload_job *job, int nth) {
    increment(&job->arrived);
    for (int all = nth * job->threads; job->arrived < all;) __pause();
}

/* Waits until a count that another worker raises, and that may wrap round, has reached a value. */
void __offload_reach(volatile int *count, unsigned value) {
    while ((int)(*count - value) < 0) __pause();
}

/* Waits until the tiles before this one have had their turn. A job has turns or meetings, never both. */
void __offload_await(struct offload_job *job, int tile) { __offload_reach(&job->arrived, tile); }
