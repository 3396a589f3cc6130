/* provides: __run_program exit __exit_handlers __exit_flush */
/* A program's life between start-up code and _Exit. */

typedef void procedure(void);
extern procedure *const __init_array_start[], *const __init_array_end[];
extern procedure *const __fini_array_start[], *const __fini_array_end[];

int main(int, char **, char **);
_Noreturn void _Exit(int);

/* atexit and buffered streams set these, so that only programs which use them link them. */
procedure *__exit_handlers, *__exit_flush;

_Noreturn void exit(int status) {
    if (__exit_handlers) __exit_handlers();
    for (int i = __fini_array_end - __fini_array_start; i--;) __fini_array_start[i]();
    if (__exit_flush) __exit_flush();
    _Exit(status);
}

/* The environment follows the arguments, as on a Linux stack. */
_Noreturn void __run_program(int count, char **arguments) {
    for (procedure *const *next = __init_array_start; next < __init_array_end; next++) (*next)();
    exit(main(count, arguments, arguments + count + 1));
}
