/* Start-up code and standard output for picolibc, so that gcc's builds run as Linux programs. */
#include <stdio.h>

enum { WRITE = 64, EXIT = 93 };

static void system_call(long number, long first, long second, long third) {
    register long a0 __asm__("a0") = first, a1 __asm__("a1") = second, a2 __asm__("a2") = third;
    register long a7 __asm__("a7") = number;
    __asm__ volatile("ecall" : "+r"(a0) : "r"(a1), "r"(a2), "r"(a7) : "memory");
}

static int put(char byte, FILE *stream) {
    (void)stream;
    system_call(WRITE, 1, (long)&byte, 1);
    return (unsigned char)byte;
}

static FILE console = FDEV_SETUP_STREAM(put, NULL, NULL, _FDEV_SETUP_WRITE);
FILE *const stdout = &console;

int main(void);

void run_main(void) { system_call(EXIT, main(), 0, 0); }

__asm__(".globl _start\n_start:\n.option push\n.option norelax\nla gp, __global_pointer$\n.option pop\nj run_main");
