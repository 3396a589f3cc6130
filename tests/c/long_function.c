/* Branches that reach past 32 KiB. */
#include "check.h"

#define TEN(statement) statement statement statement statement statement statement statement statement statement statement

static volatile int counter;

int main(void) {
    for (int round = 0; round < 3; round++) {
        if (HIDE(round) == 1) continue;
        TEN(TEN(TEN(counter++; counter++; counter++;)))
    }
    CHECK(counter == 6000);
}
