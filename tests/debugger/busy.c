/* Input, output, and on Connex threads and transfers: all that a replay has to reproduce. */
#include <stdio.h>

int counter;
short samples[1024];

__attribute__((noinline)) static int work(void *rounds) {
    for (int i = 0; i < *(int *)rounds; i++) __atomic_fetch_add(&counter, 1, __ATOMIC_SEQ_CST);
    return 0;
}

#ifdef __connex__
#include <threads.h>

static void share(int *own, int *other) {
    thrd_t helper;
    thrd_create(&helper, work, other);
    work(own);
    thrd_join(helper, NULL);
}
#else
static void share(int *own, int *other) { work(own), work(other); }
#endif

int main(void) {
    int rounds[2] = {0};
    for (int c, which = 0; (c = getchar()) != '\n';) {
        if (c == ' ') which++;
        else rounds[which] = 10 * rounds[which] + c - '0';
    }
    printf("%d and %d\n", rounds[0], rounds[1]);
    share(&rounds[0], &rounds[1]);
    for (int i = 0; i < 1024; i++) samples[i] += counter;
    printf("make %d\n", samples[1000]);
    return counter;
}
