/* Failures leave their cause in errno, and the standard headers leave ordinary names to the program. */
#define c 299792458
#define mode 1
#include <ctype.h>
#include <errno.h>
#include <fenv.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void report(const char *what, int failed) {
    printf("%s: %s\n", what, failed ? strerror(errno) : "done");
    errno = 0;
}

int main(void) {
    FILE *file = tmpfile();
    close(fileno(file));
    fputc(toupper('x'), file);
    errno = 0;
    report("fflush", fflush(file) == EOF);
    report("signal", signal(-1, SIG_IGN) == SIG_ERR);
    void *memory;
    errno = posix_memalign(&memory, 2, 10);
    report("posix_memalign", errno);
    return 0;
}
