/* provides: __assert_fail */
#include <bits/system.h>

_Noreturn void abort(void);

static void say(const char *text) {
    size_t length = 0;
    while (text[length]) length++;
    __write(2, text, length);
}

/* Does without printf, which a program that only asserts would otherwise pay to compile. */
_Noreturn void __assert_fail(const char *condition, const char *file, unsigned number, const char *function) {
    char digits[12] = {0}, *first = digits + sizeof digits - 1;
    int line = number;
    do *--first = '0' + line % 10;
    while (line /= 10);
    const char *parts[] = {file, ":", first, ": ", function, ": assertion failed: ", condition, "\n", NULL};
    for (const char **part = parts; *part; part++) say(*part);
    abort();
}
