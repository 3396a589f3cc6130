/* provides: fopen fdopen freopen fclose tmpfile tmpnam remove rename fseek ftell rewind fgetpos fsetpos
 * feof ferror clearerr fileno */
#include <bits/stream.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FILE_BUFFER = 4096, REMOVE_FOLDER = 0x200 };

/* The flags of a stream opened in this mode, or 0 if it is no mode. */
static unsigned stream_flags(const char *mode) {
    if (!*mode || !strchr("rwa", *mode)) return errno = EINVAL, 0;
    return (*mode == 'r' ? CAN_READ : CAN_WRITE) | (*mode == 'a' ? APPENDS : 0) | (strchr(mode, '+') ? CAN_READ | CAN_WRITE : 0);
}

static int open_file(const char *path, const char *mode) {
    if (!stream_flags(mode)) return -1;
    int flags = strchr(mode, '+') ? O_RDWR : *mode == 'r' ? O_RDONLY : O_WRONLY;
    if (*mode != 'r') flags |= O_CREAT | (*mode == 'a' ? O_APPEND : O_TRUNC) | (strchr(mode, 'x') ? O_EXCL : 0);
    int descriptor = __checked(__host_call(__OPENAT, __CURRENT_FOLDER, (long)path, flags, 0666));
    if (descriptor >= 0 && *mode == 'a' && !strchr(mode, '+')) __seek(descriptor, 0, SEEK_END);
    return descriptor;
}

FILE *fdopen(int descriptor, const char *mode) {
    unsigned flags = stream_flags(mode);
    FILE *stream = flags && descriptor >= 0 ? malloc(sizeof *stream + FILE_BUFFER) : NULL;
    if (!stream) return NULL;
    *stream = (FILE){__write_buffered, descriptor, flags | ALLOCATED, (unsigned char *)(stream + 1), FILE_BUFFER};
    __list_stream(stream);
    return stream;
}

FILE *fopen(const char *path, const char *mode) {
    int descriptor = open_file(path, mode);
    FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, mode);
    if (!stream && descriptor >= 0) __host_call(__CLOSE, descriptor);
    return stream;
}

/* The standard descriptors stay open, so that no file is ever given one of their numbers. */
static int close_file(FILE *stream) {
    int result = fflush(stream);
    if (stream->descriptor > 2) result |= __checked(__host_call(__CLOSE, stream->descriptor));
    stream->descriptor = -1;
    drop_input(stream);
    return result;
}

int fclose(FILE *stream) {
    int result = close_file(stream);
    __unlist_stream(stream);
    if (stream->flags & ALLOCATED) free(stream);
    return result;
}

FILE *freopen(const char *path, const char *mode, FILE *stream) {
    if (path) close_file(stream), stream->descriptor = open_file(path, mode);
    if (stream->descriptor < 0) return fclose(stream), NULL;
    stream->flags = (stream->flags & (ALLOCATED | LISTED)) | stream_flags(mode);
    if (path) setvbuf(stream, NULL, _IOFBF, 0);
    return stream;
}

int remove(const char *path) {
    long result = __host_call(__UNLINKAT, __CURRENT_FOLDER, (long)path, 0);
    return __checked(result == -EISDIR ? __host_call(__UNLINKAT, __CURRENT_FOLDER, (long)path, REMOVE_FOLDER) : result);
}

int rename(const char *from, const char *to) {
    return __checked(__host_call(__RENAMEAT2, __CURRENT_FOLDER, (long)from, __CURRENT_FOLDER, (long)to));
}

/* A name in the current folder, the one that a user is most likely to have allowed. */
char *tmpnam(char *name) {
    static char own[L_tmpnam];
    static unsigned serial;
    name = strcpy(name ? name : own, "tmp0000");
    for (int tries = 0; tries < TMP_MAX; tries++) {
        for (int place = 6, rest = serial++ % TMP_MAX; place > 2; place--, rest /= 10) name[place] = '0' + rest % 10;
        int descriptor = open_file(name, "r");
        if (descriptor < 0) return errno == ENOENT ? name : NULL;
        __host_call(__CLOSE, descriptor);
    }
    return NULL;
}

FILE *tmpfile(void) {
    char name[L_tmpnam];
    FILE *stream = tmpnam(name) ? fopen(name, "w+x") : NULL;
    if (stream) remove(name);
    return stream;
}

static int seek(FILE *stream, long long offset, int whence) {
    unsigned held = __lock(&stream->lock);
    int failed = __synchronize(stream) || __seek(stream->descriptor, offset, whence) < 0;
    if (!failed) drop_input(stream), stream->flags &= ~AT_END;
    __unlock(&stream->lock, held);
    return -failed;
}

int fgetpos(FILE *stream, fpos_t *position) {
    unsigned held = __lock(&stream->lock);
    long long reached = __seek(stream->descriptor, 0, stream->flags & APPENDS && stream->pending ? SEEK_END : SEEK_CUR);
    *position = reached + stream->pending - unread_bytes(stream);
    __unlock(&stream->lock, held);
    return -(reached < 0);
}

long ftell(FILE *stream) {
    fpos_t position;
    if (fgetpos(stream, &position)) return -1;
    return position > LONG_MAX ? (errno = EOVERFLOW, -1) : position;
}

int fseek(FILE *stream, long offset, int whence) { return seek(stream, offset, whence); }
int fsetpos(FILE *stream, const fpos_t *position) { return seek(stream, *position, SEEK_SET); }
void rewind(FILE *stream) { seek(stream, 0, SEEK_SET), clearerr(stream); }

int feof(FILE *stream) { return (stream->flags & AT_END) != 0; }
int ferror(FILE *stream) { return (stream->flags & FAILED) != 0; }
void clearerr(FILE *stream) { stream->flags &= ~(AT_END | FAILED); }
int fileno(FILE *stream) { return stream->descriptor; }
