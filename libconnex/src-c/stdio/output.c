/* provides: __stdout __stderr __write_direct fwrite fputs puts fputc putc putchar */
#include <bits/stream.h>

FILE __stdout = {.write = __write_direct, .descriptor = 1, .flags = CAN_WRITE};
FILE __stderr = {.write = __write_direct, .descriptor = 2, .flags = CAN_WRITE};

size_t __write_direct(FILE *stream, const char *data, size_t size) {
    size_t done = 0;
    while (done < size) {
        long count = __write(stream->descriptor, data + done, size - done);
        if (count <= 0) {
            stream->flags |= FAILED, stream->refusal = count;
            break;
        }
        done += count;
    }
    return done;
}

/* Writes `size` bytes and then `newlines` (0 or 1) line ends, with no other thread between. */
__attribute__((noinline)) static size_t send(FILE *stream, const char *data, size_t size, int newlines) {
    unsigned held = __lock(&stream->lock);
    size_t done = stream->write(stream, data, size);
    if (newlines) done += stream->write(stream, "\n", 1);
    __unlock(&stream->lock, held);
    return done;
}

static int send_text(FILE *stream, const char *text, int newlines) {
    size_t length = 0;
    while (text[length]) length++;
    return send(stream, text, length, newlines) == length + newlines ? 1 : -1;
}

size_t fwrite(const void *data, size_t size, size_t count, FILE *stream) {
    size_t total = size * count;
    if (!total) return 0;
    size_t done = send(stream, data, total, 0);
    return done == total ? count : done / size;
}

int fputs(const char *text, FILE *stream) { return send_text(stream, text, 0); }
int puts(const char *text) { return send_text(&__stdout, text, 1); }

int fputc(int character, FILE *stream) {
    char byte = character;
    return send(stream, &byte, 1, 0) ? (unsigned char)byte : -1;
}

int putc(int character, FILE *stream) { return fputc(character, stream); }
int putchar(int character) { return fputc(character, &__stdout); }
