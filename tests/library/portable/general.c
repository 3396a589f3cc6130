/* Strings, characters, sorting, random numbers, jumps, signals, options and the calendar. */
#include <ctype.h>
#include <locale.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>
#include "random.h"

static void strings(void) {
    char text[40] = "  alpha,beta;;gamma", copy[40];
    for (int to = 0; to < 5; to++) {
        strcpy(copy, "0123456789abcdefghijklmnopq");
        puts(memmove(copy + to, copy + 2, 21));
    }
    printf("%s|%s|%zu|%d\n", strstr(text, "ta;"), strrchr(text, ';'), strcspn(text, ";,"), strncmp(text, "  alps", 9) < 0);
    for (char *word = strtok(text, " ,;"); word; word = strtok(NULL, " ,;")) printf("<%s>", word);
    wchar_t wide[8];
    size_t length = mbstowcs(wide, "abc", 8);
    printf(" %zu %zu %ls %s\n", length, wcslen(wcscat(wide, L"de")), wide, localeconv()->decimal_point);

    int (*const volatile tests[])(int) = {isalnum, isalpha, isblank, iscntrl, isdigit, isgraph, islower, isprint, ispunct, isspace, isupper, isxdigit};
    for (int i = 0; i < 12; i++) {
        int sum = 0;
        for (int c = EOF; c < 256; c++) sum += tests[i](c) ? toupper(c) + tolower(c) * 3 : 0;
        printf("%d ", sum);
    }
    puts("");
}

static int by_first_byte(const void *a, const void *b) { return *(const char *)a - *(const char *)b; }

static void sorting(void) {
    static _Alignas(4) char items[1200];
    for (size_t size = 3; size <= 4; size++) {
        for (size_t i = 0; i < sizeof items; i++) items[i] = rand() % 100;
        qsort(items, sizeof items / size, size, by_first_byte);
        char *found = bsearch(items + 70 * size, items, sizeof items / size, size, by_first_byte);
        printf("%08x %d %d\n", (unsigned)mix(0, items, sizeof items), *found, !bsearch("z", items, 99, size, by_first_byte));
        srand(0xdeadbeef);
    }
}

static jmp_buf resume;
static void escape(int number) { longjmp(resume, number - SIGUSR1); }

static void jumps(void) {
    signal(SIGUSR1, escape);
    if (setjmp(resume) == 1) puts("escaped");
    else raise(SIGUSR1);
}

static void options(void) {
    char *words[] = {"name", "-ab7", "-b", "8", "-x", "--", "-a"};
    for (int letter; (letter = getopt(7, words, ":ab:")) != -1;) printf("%c%s ", letter, letter == 'b' ? optarg : "");
    printf("%d\n", optind);
}

static void calendar(void) {
    static const time_t times[] = {0, -86401, 951782400, 1104537599, 1230508800, 2147483647};
    char text[200];
    for (int i = 0; i < 6; i++) {
        struct tm date = *gmtime(&times[i]);
        strftime(text, sizeof text, "%c|%A %B %C %D %F %g %G %I %j %r %u %U %V %w %W %%", &date);
        date.tm_mon -= 30, date.tm_mday += 45, date.tm_sec -= 100;
        printf("%s %lld", text, (long long)timegm(&date));
        printf(" %zu %s", strftime(text, 8, "%T", &date), asctime(&date));
    }
    printf("%d %d\n", time(NULL) > 1000000000, clock() >= 0);
}

int main(void) {
    strings();
    sorting();
    jumps();
    options();
    calendar();
    return 0;
}
