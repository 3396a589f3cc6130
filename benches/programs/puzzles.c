/* Backtracking and recursion: queens, a pattern matcher, permutations and Fibonacci numbers. */
#include "bench.h"

static int columns[8];

static int is_safe(int row, int column) {
    for (int other = 0; other < row; other++) {
        int apart = columns[other] - column;
        if (apart == 0 || apart == row - other || apart == other - row) return 0;
    }
    return 1;
}

int queens(int row, int size) {
    int count = 0;
    if (row == size) return 1;
    for (int column = 0; column < size; column++)
        if (is_safe(row, column)) columns[row] = column, count += queens(row + 1, size);
    return count;
}

int matches(const char *pattern, const char *text) {
    if (pattern[0] == 0) return 1;
    if (pattern[1] == '*') {
        do {
            if (matches(pattern + 2, text)) return 1;
        } while (*text != 0 && (*text++ == pattern[0] || pattern[0] == '.'));
        return 0;
    }
    if (*text != 0 && (pattern[0] == '.' || pattern[0] == *text)) return matches(pattern + 1, text + 1);
    return 0;
}

static void swap(char *a, char *b) {
    char kept = *a;
    *a = *b;
    *b = kept;
}

uint32_t permute(char *items, int from, int count, uint32_t sum) {
    if (from == count) return mix(sum, items[0] - items[count - 1]);
    for (int i = from; i < count; i++) {
        swap(items + from, items + i);
        sum = permute(items, from + 1, count, sum);
        swap(items + from, items + i);
    }
    return sum;
}

int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

uint32_t run(void) {
    static char text[600];
    char items[] = "abcdefg";
    uint32_t sum = queens(0, 7) + fibonacci(19);
    make_text(text, sizeof text);
    for (const char *p = text; *p; p++) sum = mix(sum, matches("l.*s w", p) + matches("ar*ay", p));
    return permute(items, 0, 7, sum);
}
