#include <stdio.h>

enum colour { RED, GREEN };
struct point { short x, y; unsigned wide : 3; enum colour colour; const char *name; };
struct point points[3] = {{1, -2, 5, GREEN, "first"}};
double ratio = 0.5;
int total;

static int factorial(int n) {
    if (n < 2)
        return 1;
    int rest = factorial(n - 1);
    return n * rest;
}

int main(void) {
    char word[8] = "sum";
    for (int i = 1; i <= 3; i++) {
        total += factorial(i);
        printf("%s %d\n", word, total);
    }
    return total / (total - 9 + points[1].x);
}
