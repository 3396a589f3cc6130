/* provides: __stdin __read_byte fgetc getc getchar ungetc fgets fread getdelim getline */
#include <bits/stream.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned char input_buffer[BUFSIZ];
FILE __stdin = {.write = __write_buffered, .flags = CAN_READ, .buffer = input_buffer, .capacity = BUFSIZ};

/* Reads from the file itself, and returns 0 at its end or on an error. */
static size_t receive(FILE *stream, void *data, size_t size) {
    if (!(stream->flags & CAN_READ)) return stream->flags |= FAILED, errno = EBADF, 0;
    if (stream->flags & AT_END || __synchronize(stream)) return 0;
    if (stream == stdin && __stdout.pending) fflush(stdout);
    long count = __checked(__read(stream->descriptor, data, size));
    if (count > 0) return count;
    stream->flags |= count ? FAILED : AT_END;
    return 0;
}

int __read_byte(FILE *stream) {
    if (stream->returned_count) return stream->returned[--stream->returned_count];
    if (stream->next == stream->end) {
        size_t count = receive(stream, stream->buffer, stream->capacity);
        if (!count) return EOF;
        stream->next = stream->buffer, stream->end = stream->buffer + count;
    }
    return *stream->next++;
}

int fgetc(FILE *stream) {
    unsigned held = __lock(&stream->lock);
    int byte = __read_byte(stream);
    __unlock(&stream->lock, held);
    return byte;
}

int getc(FILE *stream) { return fgetc(stream); }
int getchar(void) { return fgetc(stdin); }

int ungetc(int byte, FILE *stream) {
    unsigned held = __lock(&stream->lock);
    if (stream->returned_count == sizeof stream->returned) byte = EOF;
    if (byte != EOF) byte = stream->returned[stream->returned_count++] = byte, stream->flags &= ~AT_END;
    __unlock(&stream->lock, held);
    return byte;
}

/* Reads up to and with `last`, but no more than `size` bytes. */
static size_t read_until(FILE *stream, char *text, size_t size, int last) {
    size_t count = 0;
    for (int byte = EOF; count < size && byte != last && (byte = __read_byte(stream)) != EOF;) text[count++] = byte;
    return count;
}

char *fgets(char *text, int size, FILE *stream) {
    if (size < 1) return NULL;
    unsigned held = __lock(&stream->lock);
    size_t count = read_until(stream, text, size - 1, '\n');
    __unlock(&stream->lock, held);
    if (!count && size > 1) return NULL;
    text[count] = 0;
    return text;
}

ssize_t getdelim(char **text, size_t *size, int last, FILE *stream) {
    size_t count = 0;
    int failed = 0;
    unsigned held = __lock(&stream->lock);
    if (!*text) *size = 0;
    do {
        if (count + 1 >= *size) {
            char *larger = realloc(*text, 2 * *size + 120);
            if ((failed = !larger)) break;
            *text = larger, *size = 2 * *size + 120;
        }
        count += read_until(stream, *text + count, *size - 1 - count, (unsigned char)last);
        (*text)[count] = 0;
    } while (count + 1 == *size && (*text)[count - 1] != (char)last);
    __unlock(&stream->lock, held);
    return count && !failed ? (ssize_t)count : -1;
}

ssize_t getline(char **text, size_t *size, FILE *stream) { return getdelim(text, size, '\n', stream); }

size_t fread(void *data, size_t size, size_t count, FILE *stream) {
    size_t total = size * count, done = 0;
    unsigned held = __lock(&stream->lock);
    for (size_t step = 1; step && done < total; done += step) {
        unsigned char *to = (unsigned char *)data + done;
        size_t wanted = total - done, ready = stream->end - stream->next;
        if (ready && !stream->returned_count) {
            step = ready < wanted ? ready : wanted;
            memcpy(to, stream->next, step), stream->next += step;
        } else if (wanted >= stream->capacity && !stream->returned_count) {
            step = receive(stream, to, wanted);
        } else {
            int byte = __read_byte(stream);
            if ((step = byte != EOF)) *to = byte;
        }
    }
    __unlock(&stream->lock, held);
    return !total ? 0 : done == total ? count : done / size;
}
