/* provides: printf fprintf sprintf snprintf asprintf vprintf vfprintf vsprintf vsnprintf vasprintf */
#include <bits/format.h>

void *malloc(size_t);

int vfprintf(FILE *stream, const char *format, va_list arguments) {
    return __format_stream(stream, format, arguments, __format_real);
}

int vsnprintf(char *text, size_t size, const char *format, va_list arguments) {
    return __format_string(text, size, format, arguments, __format_real);
}

int vprintf(const char *format, va_list arguments) { return vfprintf(&__stdout, format, arguments); }
int vsprintf(char *text, const char *format, va_list arguments) { return vsnprintf(text, -1, format, arguments); }

int vasprintf(char **text, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (length < 0 || !(*text = malloc(length + 1u))) return -1;
    return vsprintf(*text, format, arguments);
}

int printf(const char *format, ...) { WITH_ARGUMENTS(format, vprintf(format, arguments)); }
int fprintf(FILE *stream, const char *format, ...) { WITH_ARGUMENTS(format, vfprintf(stream, format, arguments)); }
int sprintf(char *text, const char *format, ...) { WITH_ARGUMENTS(format, vsprintf(text, format, arguments)); }
int asprintf(char **text, const char *format, ...) { WITH_ARGUMENTS(format, vasprintf(text, format, arguments)); }

int snprintf(char *text, size_t size, const char *format, ...) {
    WITH_ARGUMENTS(format, vsnprintf(text, size, format, arguments));
}
