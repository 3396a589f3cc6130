/* provides: __write_buffered __synchronize __list_stream __unlist_stream __seek fflush setvbuf setbuf */
#include <bits/stream.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

extern void (*__exit_flush)(void);

static FILE *listed;
static volatile unsigned list_lock;

long long __seek(int descriptor, long long offset, int whence) {
    long long position;
    return __checked(__host_call(__LLSEEK, descriptor, offset >> 32, offset, (long)&position, whence)) ? -1 : position;
}

static size_t write_through(FILE *stream, const char *data, size_t size) {
    size_t done = __write_direct(stream, data, size);
    if (done < size) __checked(stream->refusal);
    return done;
}

int __synchronize(FILE *stream) {
    size_t pending = stream->pending, unread = unread_bytes(stream);
    stream->pending = 0;
    if (pending) return write_through(stream, (char *)stream->buffer, pending) == pending ? 0 : EOF;
    int error = errno;
    /* Input that cannot be given back, as from a pipe, stays to be read. */
    if (unread && __seek(stream->descriptor, -(long long)unread, SEEK_CUR) < 0) errno = error;
    else drop_input(stream);
    return 0;
}

size_t __write_buffered(FILE *stream, const char *data, size_t size) {
    if (!(stream->flags & CAN_WRITE)) return stream->flags |= FAILED, errno = EBADF, 0;
    if (unread_bytes(stream)) __synchronize(stream), drop_input(stream);
    if (size > stream->capacity - stream->pending && __synchronize(stream)) return 0;
    if (size >= stream->capacity) return write_through(stream, data, size);
    if (size == 1) stream->buffer[stream->pending] = *data;
    else memcpy(stream->buffer + stream->pending, data, size);
    stream->pending += size;
    return stream->flags & LINE_BUFFERED && memchr(data, '\n', size) && __synchronize(stream) ? 0 : size;
}

static int flush(FILE *stream) {
    unsigned held = __lock(&stream->lock);
    int result = __synchronize(stream);
    __unlock(&stream->lock, held);
    return result;
}

int fflush(FILE *stream) {
    if (stream) return flush(stream);
    int result = 0;
    unsigned held = __lock(&list_lock);
    for (stream = listed; stream; stream = stream->next_listed)
        if (stream->pending) result |= flush(stream);
    __unlock(&list_lock, held);
    return result;
}

static void flush_all(void) { fflush(NULL); }

void __list_stream(FILE *stream) {
    unsigned held = __lock(&list_lock);
    if (!(stream->flags & LISTED)) stream->next_listed = listed, listed = stream;
    stream->flags |= LISTED;
    __exit_flush = flush_all;
    __unlock(&list_lock, held);
}

void __unlist_stream(FILE *stream) {
    unsigned held = __lock(&list_lock);
    FILE **link = &listed;
    while (*link && *link != stream) link = &(*link)->next_listed;
    if (*link) *link = stream->next_listed;
    stream->flags &= ~LISTED;
    __unlock(&list_lock, held);
}

int setvbuf(FILE *stream, char *buffer, int mode, size_t size) {
    static unsigned char standard_buffers[2][BUFSIZ];
    if ((unsigned)mode > _IONBF || flush(stream)) return EOF;
    if (buffer && size && mode != _IONBF) stream->buffer = (unsigned char *)buffer, stream->capacity = size;
    if (!stream->buffer) stream->buffer = standard_buffers[stream == stderr], stream->capacity = BUFSIZ;
    if (mode == _IONBF) stream->capacity = 1;
    stream->flags = (stream->flags & ~LINE_BUFFERED) | (mode == _IOLBF ? LINE_BUFFERED : 0);
    stream->write = __write_buffered;
    __list_stream(stream);
    return 0;
}

void setbuf(FILE *stream, char *buffer) { setvbuf(stream, buffer, buffer ? _IOFBF : _IONBF, BUFSIZ); }
