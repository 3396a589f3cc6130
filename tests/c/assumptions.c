/* Valid programs that come close to what the compiler may assume. */
#include "check.h"
#include <setjmp.h>
#include <stdarg.h>

#define APART __attribute__((noinline))

static jmp_buf found;
static int visits;

APART void visit(int item) {
    visits++;
    if (item == 5)
        longjmp(found, 1);
}

/* A call ends this loop, long before the address of its last item would wrap round. */
APART void visit_all(const int *items, unsigned count) {
    for (unsigned i = 0; i < count; i++)
        visit(items[i]);
}

static void left_by_a_call(void) {
    static const int items[] = {1, 2, 3, 4, 5};
    if (!setjmp(found))
        visit_all(items, HIDE((1u << 30) + 2));
    CHECK(visits == 5);
}

struct Row {
    int items[6];
};

/* It is `const` in C, though the structure comes through memory. */
APART __attribute__((const)) int pick(int index, ...) {
    va_list rest;
    va_start(rest, index);
    struct Row row = va_arg(rest, struct Row);
    va_end(rest);
    return row.items[index];
}

static void constant_and_variadic(void) {
    struct Row row = {{0}};
    for (int i = 1; i < HIDE(4); i++) {
        row.items[1] = i;
        CHECK(pick(1, row) == i);
    }
}

APART unsigned same(unsigned value) { return visits++, value; }

#define NEST(rest) (same(1) + same(2) * (same(3) + same(4) * (rest)))

/* Where its result goes must outlast all that is spilled between the two returns of `setjmp`. */
APART struct Row resumed(struct Row a, struct Row b, struct Row c, struct Row d, struct Row e) {
    if (setjmp(found))
        return (struct Row){{a.items[0] + b.items[1] + c.items[2] + d.items[3] + e.items[4]}};
    visits = NEST(NEST(NEST(NEST(NEST((visit(5), 0))))));
    abort();
}

int main(void) {
    struct Row row = {{1, 2, 3, 4, 5}};
    left_by_a_call();
    constant_and_variadic();
    CHECK(resumed(row, row, row, row, row).items[0] == 15);
}
