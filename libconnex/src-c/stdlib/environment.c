/* provides: getenv system setlocale localeconv */
/* A program has no environment variables, no shell and one locale. */
#include <errno.h>
#include <limits.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

char *getenv(const char *name) { return (void)name, NULL; }
int system(const char *command) { return command ? (errno = ENOSYS, -1) : 0; }

char *setlocale(int category, const char *name) {
    int is_ours = !name || !*name || !strcmp(name, "C") || !strcmp(name, "POSIX");
    return is_ours && (unsigned)category <= LC_ALL ? "C" : NULL;
}

struct lconv *localeconv(void) {
    enum { NONE = CHAR_MAX };
    static struct lconv conventions = {".",  "",   "",   "",   "",   "",   "",   "",   "",   "",   NONE, NONE,
                                       NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE};
    return &conventions;
}
