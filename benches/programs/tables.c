/* Dynamic programming: edit distance, longest common subsequence, a knapsack, and a matrix power. */
#include "bench.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

int edit_distance(const char *a, int m, const char *b, int n) {
    int rows[2][129], *above = rows[0], *row = rows[1];
    for (int j = 0; j <= n; j++) above[j] = j;
    for (int i = 1; i <= m; i++) {
        row[0] = i;
        for (int j = 1; j <= n; j++) row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + (a[i - 1] != b[j - 1]));
        int *spare = above;
        above = row;
        row = spare;
    }
    return above[n];
}

int common_length(const char *a, const char *b, int n) {
    static unsigned short table[129][129];
    for (int i = 1; i <= n; i++)
        for (int j = 1; j <= n; j++)
            table[i][j] = a[i - 1] == b[j - 1] ? table[i - 1][j - 1] + 1 : MAX(table[i - 1][j], table[i][j - 1]);
    return table[n][n];
}

int knapsack(int items, int capacity) {
    static int best[1001];
    for (int room = 0; room <= capacity; room++) best[room] = 0;
    while (items--) {
        int weight = 1 + next_random() % 90, value = next_random() % 500;
        for (int room = capacity; room >= weight; room--) best[room] = MAX(best[room], best[room - weight] + value);
    }
    return best[capacity];
}

void multiply(unsigned *c, const unsigned *a, const unsigned *b, int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            unsigned sum = 0;
            for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
            c[i * n + j] = sum;
        }
}

uint32_t run(void) {
    static char text[256];
    static unsigned a[24 * 24], b[24 * 24];
    int n = 23 + next_random() % 2;
    make_text(text, sizeof text);
    for (int i = 0; i < n * n; i++) a[i] = next_random();
    multiply(b, a, a, n);
    multiply(a, b, b, n);
    return mix(mix(edit_distance(text, 100 + n, text + 128, 127), common_length(text, text + 128, 100 + n)), knapsack(30, 1000) + a[n]);
}
