/* provides: atexit at_quick_exit quick_exit */
#include <bits/system.h>
#include <stdlib.h>

enum { MOST_HANDLERS = 64 };

typedef void procedure(void);
extern procedure *__exit_handlers;

static struct handlers {
    int count;
    procedure *list[MOST_HANDLERS];
} usual, quick;

static int add(struct handlers *handlers, procedure *handler) {
    static volatile unsigned lock;
    unsigned held = __lock(&lock);
    int is_full = handlers->count == MOST_HANDLERS;
    if (!is_full) handlers->list[handlers->count++] = handler;
    __unlock(&lock, held);
    return -is_full;
}

static void run(struct handlers *handlers) {
    while (handlers->count) handlers->list[--handlers->count]();
}

static void run_usual(void) { run(&usual); }

int atexit(procedure *handler) { return __exit_handlers = run_usual, add(&usual, handler); }
int at_quick_exit(procedure *handler) { return add(&quick, handler); }

_Noreturn void quick_exit(int status) {
    run(&quick);
    _Exit(status);
}
