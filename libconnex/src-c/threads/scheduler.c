/* provides: thrd_create thrd_current thrd_equal thrd_join thrd_detach thrd_exit thrd_yield
 * __save_thread_locals __end_keys __start_waiting_threads */
/* Runs threads on the hardware's.
 *
 * A new thread takes an idle hardware thread, its *host*. When there is none it waits, until a host
 * finishes or yields. A yielding host adopts it as a *guest* with stacks of its own, and from then on
 * the two take turns at each yield. A thread never changes its host.
 *
 * The helpers of a parallel loop are no hosts. The thread that began the loop yields for them. */
#include <bits/thread.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { GUEST_STACK_BYTES = 1 << 20, LOCALS_ALIGNMENT = 64, CANARY = 0x5afe57ac };

/* A place in a host's ring of turns. */
struct context {
    jmp_buf saved;
    struct context *next;
    thrd_t thread;
    struct vector_stack vectors;
    int error;
    /* The lowest word of a guest's stack. */
    unsigned *canary;
};

static struct host {
    struct context own, *current;
    /* A guest that has ended, whose stack can be freed once the host has left it. */
    struct context *retired;
    /* Stands for main, or for the worker of a parallel loop. */
    struct __thread_record outsider;
} hosts[__THREADS];

static volatile unsigned lock;
static volatile thrd_t first_waiting;
static thrd_t last_waiting;
static int last_id = __THREADS;
static volatile int launched, live;
/* While threads live, main's vector stack is shared out equally among the hosts. */
static struct vector_stack shared;
static int is_shared;

extern char __tdata_start[], __tdata_end[];
extern unsigned __tls_offset[];
static char *locals_image;
void (*__end_keys)(void);

/* Start-up code calls this before main can change the variables' first values. */
void __save_thread_locals(void) {
    size_t size = __tdata_end - __tdata_start;
    if (size) locals_image = memcpy(malloc(size), __tdata_start, size);
    hosts[0].current = hosts[0].own.next = &hosts[0].own;
}

static struct host *this_host(void) { return &hosts[__thread_index()]; }

thrd_t thrd_current(void) {
    struct host *host = this_host();
    if (host->current && host->current->thread) return host->current->thread;
    host->outsider.id = __thread_index() + 1;
    return &host->outsider;
}

int thrd_equal(thrd_t a, thrd_t b) { return a == b; }

/* The caller holds the lock. */
static thrd_t take_waiting(void) {
    thrd_t thread = first_waiting;
    if (thread) first_waiting = thread->next_waiting;
    return thread;
}

static void release(thrd_t thread) {
    if (__swap_if(&thread->released, 0, 1)) free(thread);
}

static void run(struct context *context, thrd_t thread) {
    context->thread = thread;
    __tls_offset[__thread_index()] = thread->locals_offset;
    errno = 0;
    if (!setjmp(thread->exit)) thread->result = thread->start(thread->argument);
    if (__end_keys) __end_keys();
    context->thread = NULL;
    __atomic_fetch_sub(&live, 1, __ATOMIC_SEQ_CST);
    release(thread);
}

static void check_stack(const struct context *context) {
    if (context->canary && *context->canary != CANARY) __fatal("stack overflow in a thread that shares a hardware thread\n");
}

static void resume(struct host *host) {
    struct context *context = host->current;
    if (host->retired) free(host->retired->canary);
    host->retired = NULL;
    __limit_vector_stack(context->vectors.limit);
    __tls_offset[__thread_index()] = context->thread ? context->thread->locals_offset : 0;
    errno = context->error;
}

static void serve_as_guest(void) {
    struct host *host = this_host();
    struct context *guest = host->current, *other = guest;
    resume(host);
    run(guest, guest->thread);
    check_stack(guest);
    /* Its lines go back to the vector stack above them. */
    do other = other->next;
    while (other == guest || other->vectors.limit != guest->vectors.top);
    other->vectors.limit = guest->vectors.limit;
    while (other->next != guest) other = other->next;
    host->retired = guest;
    host->current = other->next = guest->next;
    longjmp(host->current->saved, 1);
}

/* Puts a waiting thread next in the ring, with half of what is left of this vector stack. */
static struct context *adopt(struct context *current) {
    unsigned *stack = malloc(GUEST_STACK_BYTES + sizeof(struct context)), held = __lock(&lock);
    thrd_t thread = stack ? take_waiting() : NULL;
    __unlock(&lock, held);
    if (!thread) return free(stack), NULL;
    struct vector_stack left = __free_vector_stack();
    struct context *guest = (struct context *)((char *)stack + GUEST_STACK_BYTES);
    current->vectors.limit = left.limit + (left.top - left.limit) / 8 * 4;
    *guest = (struct context){.next = current->next, .thread = thread, .vectors = {current->vectors.limit, left.limit}};
    guest->canary = stack, *stack = CANARY;
    return current->next = guest;
}

static void serve_as_host(void) {
    struct host *host = this_host();
    host->current = host->own.next = &host->own;
    __limit_vector_stack(host->own.vectors.limit);
    for (thrd_t thread = host->own.thread; thread;) {
        run(&host->own, thread);
        while (host->own.next != &host->own) thrd_yield();
        unsigned held = __lock(&lock);
        thread = take_waiting();
        if (!thread) launched--, host->current = NULL;
        __unlock(&lock, held);
    }
}

/* The nth share from the bottom. Main keeps the top one. */
static struct vector_stack share(unsigned nth) {
    unsigned size = (shared.top - shared.limit) / (4 * __THREADS) * 4;
    return (struct vector_stack){shared.limit + (nth + 1) * size, shared.limit + nth * size};
}

/* Gives waiting threads the idle hardware threads. The caller holds the lock. */
static void start_hosts(void) {
    if (!is_shared) {
        /* A parallel loop's helper has only a loan of main's lines, so it leaves this to main. */
        if (__thread_index()) return;
        is_shared = 1, shared = __free_vector_stack();
        __limit_vector_stack(share(__THREADS - 1).limit);
    }
#if __THREADS > 1
    for (unsigned index; first_waiting && launched < __THREADS - 1 && (index = __claim_hardware_thread());) {
        launched++;
        hosts[index].own.thread = take_waiting();
        hosts[index].own.vectors = share(index - 1);
        __launch(index, serve_as_host, hosts[index].own.vectors.top);
    }
#endif
}

void __start_waiting_threads(void) {
    if (!first_waiting || !this_host()->current || __is_in_interrupt()) return;
    unsigned held = __lock(&lock);
    start_hosts();
    __unlock(&lock, held);
}

void thrd_yield(void) {
    struct host *host = this_host();
    struct context *current = host->current;
    int can_switch = current && !__is_in_interrupt();
    __start_waiting_threads();
    struct context *guest = can_switch && first_waiting ? adopt(current) : NULL;
    if (!can_switch || current->next == current) {
        __pause();
        return;
    }
    check_stack(current);
    current->error = errno;
    current->vectors.limit = guest ? guest->vectors.top : __free_vector_stack().limit;
    host->current = current->next;
    if (setjmp(current->saved)) resume(host);
    else if (guest) __call_on_stacks(serve_as_guest, (void *)((size_t)guest & -16), guest->vectors.top);
    else longjmp(current->next->saved, 1);
}

static thrd_t new_thread(thrd_start_t start, void *argument) {
    size_t locals_size = __tdata_end - __tdata_start;
    thrd_t thread = calloc(1, sizeof *thread + locals_size + LOCALS_ALIGNMENT);
    if (!thread) return NULL;
    thread->start = start, thread->argument = argument;
    thread->locals_offset = ((char *)(thread + 1) - __tdata_start + LOCALS_ALIGNMENT - 1) & -LOCALS_ALIGNMENT;
    memcpy(__tdata_start + thread->locals_offset, locals_image, locals_size);
    return thread;
}

int thrd_create(thrd_t *created, thrd_start_t start, void *argument) {
    thrd_t thread = *created = new_thread(start, argument);
    if (!thread) return thrd_nomem;
    __atomic_fetch_add(&live, 1, __ATOMIC_SEQ_CST);
    unsigned held = __lock(&lock);
    thread->id = ++last_id;
    if (first_waiting) last_waiting = last_waiting->next_waiting = thread;
    else last_waiting = first_waiting = thread;
    start_hosts();
    __unlock(&lock, held);
    return thrd_success;
}

static void take_back_shares(void) {
    /* A host that has not stopped could still take a new thread into its old share. */
    while (!live && launched) continue;
    unsigned held = __lock(&lock);
    if (!live && !launched) is_shared = 0, __limit_vector_stack(shared.limit);
    __unlock(&lock, held);
}

int thrd_join(thrd_t thread, int *result) {
    if (thread == thrd_current()) return thrd_error;
    while (!thread->released) thrd_yield();
    if (result) *result = thread->result;
    free(thread);
    if (is_shared && !__thread_index()) take_back_shares();
    return thrd_success;
}

int thrd_detach(thrd_t thread) {
    if (thread->start) release(thread);
    return thrd_success;
}

_Noreturn void thrd_exit(int result) {
    thrd_t thread = thrd_current();
    thread->result = result;
    if (thread->start) longjmp(thread->exit, 1);
    if (__end_keys) __end_keys();
    while (live) thrd_yield();
    exit(EXIT_SUCCESS);
}
