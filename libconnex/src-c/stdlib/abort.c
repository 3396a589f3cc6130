/* provides: abort raise signal */
#include <errno.h>
#include <signal.h>

enum { SIGNALS = 32 };

_Noreturn void _Exit(int);
static void (*handlers[SIGNALS])(int);

void (*signal(int number, void (*handler)(int)))(int) {
    if (number < 1 || number >= SIGNALS) return errno = EINVAL, SIG_ERR;
    void (*old)(int) = handlers[number];
    handlers[number] = handler;
    return old;
}

/* A signal that is not handled ends the program with the status that a shell would report. */
int raise(int number) {
    if (number < 1 || number >= SIGNALS) return -1;
    if (handlers[number] == SIG_DFL) _Exit(128 + number);
    if (handlers[number] != SIG_IGN) handlers[number](number);
    return 0;
}

_Noreturn void abort(void) {
    raise(SIGABRT);
    _Exit(128 + SIGABRT);
}
