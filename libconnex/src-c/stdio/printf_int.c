/* provides: __printf_int __fprintf_int __sprintf_int __snprintf_int */
/* The compiler calls these for a printf that is passed no floating-point argument. */
#include <bits/format.h>

int __printf_int(const char *format, ...) {
    WITH_ARGUMENTS(format, __format_stream(&__stdout, format, arguments, NULL));
}

int __fprintf_int(FILE *stream, const char *format, ...) {
    WITH_ARGUMENTS(format, __format_stream(stream, format, arguments, NULL));
}

int __sprintf_int(char *text, const char *format, ...) {
    WITH_ARGUMENTS(format, __format_string(text, -1, format, arguments, NULL));
}

int __snprintf_int(char *text, size_t size, const char *format, ...) {
    WITH_ARGUMENTS(format, __format_string(text, size, format, arguments, NULL));
}
