/* The inside of a FILE.
 *
 * Standard output and error start with no buffer and `write` set to __write_direct, so a program
 * that only prints links no buffering and loses no output when it faults. */
#ifndef _BITS_STREAM_H
#define _BITS_STREAM_H

#include <bits/system.h>

enum {
    CAN_READ = 1,
    CAN_WRITE = 2,
    AT_END = 4,
    FAILED = 8,
    LINE_BUFFERED = 16,
    APPENDS = 32,
    ALLOCATED = 64,
    LISTED = 128,
};

typedef struct __stream FILE;
struct __stream {
    /* Returns how many bytes the stream accepted. */
    size_t (*write)(FILE *, const char *, size_t);
    int descriptor;
    unsigned flags;
    unsigned char *buffer;
    size_t capacity;
    /* The buffer holds either input, from `next` to `end`, or `pending` bytes of output. */
    unsigned char *next, *end;
    size_t pending;
    /* Characters given back by ungetc, the last one first to be read. */
    unsigned char returned[4];
    unsigned returned_count;
    volatile unsigned lock;
    FILE *next_listed;
    /* What the last failed write returned. Only buffered streams, which link errno anyway, pass it on. */
    long refusal;
};

extern FILE __stdin, __stdout, __stderr;

/* The caller holds the stream's lock for all of these. */
size_t __write_direct(FILE *, const char *, size_t);
size_t __write_buffered(FILE *, const char *, size_t);
/* Writes pending output, or gives unread input back to the file. */
int __synchronize(FILE *);
int __read_byte(FILE *);

static inline size_t unread_bytes(const FILE *stream) { return stream->end - stream->next + stream->returned_count; }
static inline void drop_input(FILE *stream) { stream->next = stream->end, stream->returned_count = 0; }

/* Returns the new position, or -1 with errno set. */
long long __seek(int descriptor, long long offset, int whence);

/* Adds a stream to, or removes it from, those that exit and fflush(NULL) flush. */
void __list_stream(FILE *);
void __unlist_stream(FILE *);

#endif
