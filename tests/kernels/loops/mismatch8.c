/* Two strings are compared until they differ or end. */
#include "../kernel.h"

enum { N = 100000 };
char first[N], second[N];

KERNEL int common(const char *a, const char *b) {
    const char *start = a;
    while (*a && *a == *b) a++, b++;
    return a - start;
}

int main(void) {
    int length;
    for (int i = 0; i < N - 1; i++) first[i] = second[i] = 'a' + next_random() % 26;
    second[N - 50] = '!';
    MEASURE(length = common(first, second));
    DIGEST(length);
    return report(2 * N, 3 * N);
}
