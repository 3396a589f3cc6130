/* Streams: files, positions, buffering and standard input, which is this source. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void update(void) {
    char line[32];
    FILE *file = fopen("first", "w+");
    fprintf(file, "one %d\ntwo\nthree", 1);
    printf("%ld\n", ftell(file));
    rewind(file);
    int number = 0, matched = fscanf(file, "%s %d", line, &number);
    printf("%d %s %d %ld\n", matched, line, number, ftell(file));
    fseek(file, 1, SEEK_CUR), fputs("TWO", file), fseek(file, -3, SEEK_CUR);
    ungetc('>', file);
    while (fgets(line, 5, file)) printf("[%s]", line);
    printf(" %d %d\n", feof(file), ferror(file));
    fclose(file);

    printf("%d\n", rename("first", "second"));
    file = fopen("second", "a");
    fputc('!', file);
    printf("%ld", ftell(file));
    printf(" %d", fgetc(file));
    printf(" %d\n", ferror(file) != 0);
    fclose(file);
    int descriptor = open("second", O_RDONLY);
    lseek(descriptor, -6, SEEK_END);
    printf("%.*s\n", (int)read(descriptor, line, sizeof line), line);
    close(descriptor);
    printf("%s\n", fopen("second", "wx") ? "opened" : strerror(errno));
    remove("second");
    printf("%s\n", fopen("second", "r") ? "opened" : strerror(errno));
}

static void blocks(void) {
    static int written[3000], found[3001];
    for (int i = 0; i < 3000; i++) written[i] = i * i;
    FILE *file = tmpfile();
    fwrite(written, 4, 10, file), fwrite(written + 10, 4, 2990, file);
    rewind(file);
    size_t count = fread(found, 4, 3, file);
    count += fread(found + 3, 4, 2998, file);
    printf("%zu %d %d\n", count, memcmp(written, found, sizeof written), feof(file));
    fclose(file);
}

static void flags(void) {
    char text[8] = "";
    int reader = open("log", O_RDONLY | O_CREAT | O_EXCL, 0666), old = open("log", O_WRONLY);
    write(old, "old", 3);
    int log = open("log", O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0666);
    write(log, "a", 1), lseek(log, 0, SEEK_SET), write(log, "b", 1);
    read(reader, text, 7);
    printf("%s %d\n", text, read(log, text, 1) < 0 && errno == EBADF);
    printf("%d\n", write(open("log", O_RDONLY | O_APPEND), "c", 1) < 0 && errno == EBADF);
    unlink("log");
}

static void input(void) {
    char *line = NULL, word[16];
    size_t size = 0, lines = 0;
    if (scanf("/* %15s", word) == 1) printf("%s %c\n", word, getchar());
    while (getline(&line, &size, stdin) > 0) lines++;
    printf("%zu %d\n", lines, getchar());
}

static void first(void) { puts("registered first"); }
static void second(void) { printf("registered second, "); }

int main(void) {
    setvbuf(stdout, NULL, _IOFBF, 0);
    atexit(first), atexit(second);
    update();
    blocks();
    flags();
    input();
    return 0;
}
