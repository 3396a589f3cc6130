/* provides: __offload_run __offload_next __offload_meet __offload_await */
/* Runs the worker of an offloaded loop on this thread and on those that are idle.
 *
 * The helpers' vector stacks, and the lines for tables, are cut from the caller's own vector stack,
 * so a job takes nothing that another thread or `localMemory` has. */
#include <bits/system.h>

/* The compiler puts the loop's arguments and totals after this. */
struct offload_job {
    int threads;
    volatile int next;
    unsigned shared;
    volatile int arrived;
};
typedef void offload_worker(struct offload_job *, int index);

/* A job record, as start.s and enter.s read it. Each helper calls the next as it starts. */
static struct helper {
    _Alignas(16) void (*enter)(void);
    unsigned next_call;
    unsigned vector_stack;
    offload_worker *worker;
    struct offload_job *job;
    int index;
    volatile int running;
} helpers[__THREADS];

enum { CALL = 4, ALL = (1 << __THREADS) - 1 };

extern volatile unsigned __threads_busy, __in_interrupt[];
extern unsigned __vector_stack_limit[], __tls_offset[];
void __offload_enter(void);

static inline int increment(volatile int *word) {
    int old;
    do old = *word;
    while (__builtin_expect((int)__swap_if(word, old, old + 1) != old, 0));
    return old;
}

/* Takes up to `wanted` idle threads, and returns them as a bit set. */
static inline unsigned borrow(int wanted) {
    unsigned busy, taken;
    do {
        busy = __threads_busy;
        unsigned left = ALL & ~busy;
        if (wanted >= __THREADS - 1) left = 0;
        else for (int count = 0; count < wanted; count++) left &= left - 1;
        taken = ALL & ~busy & ~left;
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
int __offload_run(struct offload_job *job, offload_worker *worker, int threads, int frame, int shared) {
    unsigned self = __thread_index(), top;
    __asm__ volatile("move %0,R10" : "=r"(top));
    int room = top - __vector_stack_limit[self] - shared;
    if (frame < 0) frame = room / threads & -4;
    if (__in_interrupt[self] || room < frame) return 0;
    while (__builtin_expect(threads * frame > room, 0)) threads--;

    unsigned taken = threads > 1 ? borrow(threads - 1) : 0, below = top - shared, call = 0;
    job->shared = below;
    job->arrived = 0;
    int count = 1;
    for (int thread = 0; taken >> thread; thread++) {
        if (!(taken >> thread & 1)) continue;
        struct helper *helper = &helpers[thread];
        helper->enter = __offload_enter;
        helper->next_call = call;
        helper->vector_stack = below;
        helper->worker = worker;
        helper->job = job;
        helper->index = count++;
        helper->running = 1;
        __vector_stack_limit[thread] = below -= frame;
        __tls_offset[thread] = __tls_offset[self];
        call = (unsigned)helper | CALL | thread;
    }
    job->next = job->threads = count;
    if (call) __asm__ volatile("swi %0,%0" : : "r"(call) : "memory");

    __asm__ volatile("move R10,%0" : : "r"(below) : "memory");
    worker(job, 0);
    __asm__ volatile("move R10,%0" : : "r"(top) : "memory");

    if (call) {
        for (; call; call = ((struct helper *)(call & -16))->next_call)
            while (((struct helper *)(call & -16))->running) __pause();
        give_back(taken);
    }
    return count;
}

/* The number of a tile that no worker has had. */
int __offload_next(struct offload_job *job) { return increment(&job->next); }

/* Waits until every worker has come here for the nth time. */
void __offload_meet(struct offload_job *job, int nth) {
    increment(&job->arrived);
    for (int all = nth * job->threads; job->arrived < all;) __pause();
}

/* Waits until the tiles before this one have had their turn. A job has turns or meetings, never both. */
void __offload_await(struct offload_job *job, int tile) {
    while (job->arrived != tile) __pause();
}
