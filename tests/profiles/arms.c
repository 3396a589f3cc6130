#include <stdio.h>
#include <vector.h>

volatile int rounds = 200;

int main(void) {
    vector total = 0;
    for (int round = 0, last = rounds; round < last; round++) {
        vector x = INDEX + (round % 50 ? 0 : 100);
        where (x >= 200) total += ((x * 3 >> 2) + (x ^ 5)) * (x - 7) + (total >> 3 & x);
        elsewhere total += 1;
    }
    printf("%d\n", reduceSum(total));
}
