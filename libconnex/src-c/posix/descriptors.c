/* provides: open close read write lseek unlink _exit */
#include <bits/stream.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

int open(const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return __checked(__host_call(__OPENAT, __CURRENT_FOLDER, (long)path, flags, mode));
}

int close(int descriptor) { return __checked(__host_call(__CLOSE, descriptor)); }
ssize_t read(int descriptor, void *data, size_t size) { return __checked(__read(descriptor, data, size)); }
ssize_t write(int descriptor, const void *data, size_t size) { return __checked(__write(descriptor, data, size)); }
off_t lseek(int descriptor, off_t offset, int whence) { return __seek(descriptor, offset, whence); }
int unlink(const char *path) { return __checked(__host_call(__UNLINKAT, __CURRENT_FOLDER, (long)path, 0)); }
_Noreturn void _exit(int status) { _Exit(status); }
