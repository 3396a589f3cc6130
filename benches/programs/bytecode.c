/* A stack machine that counts the steps of Collatz sequences. */
#include "bench.h"

enum { PUSH, LOAD, STORE, ADD, SUB, MUL, AND, SHIFT, LESS, JUMP, JUMP_IF_ZERO, HALT };

typedef struct {
    int stack[16], variables[4];
    int top, pc;
    unsigned steps;
} Machine;

static const unsigned char program[] = {
    /*  0 */ LOAD, 0, JUMP_IF_ZERO, 62, LOAD, 0, STORE, 1,
    /*  8 */ PUSH, 1, LOAD, 1, LESS, JUMP_IF_ZERO, 53,
    /* 15 */ LOAD, 2, PUSH, 1, ADD, STORE, 2, LOAD, 1, PUSH, 1, AND, JUMP_IF_ZERO, 44,
    /* 29 */ LOAD, 1, PUSH, 3, MUL, PUSH, 2, ADD, PUSH, 1, SUB, STORE, 1, JUMP, 8,
    /* 44 */ LOAD, 1, PUSH, 1, SHIFT, STORE, 1, JUMP, 8,
    /* 53 */ LOAD, 0, PUSH, 1, SUB, STORE, 0, JUMP, 0,
    /* 62 */ LOAD, 2, HALT,
};

static void push(Machine *m, int value) { m->stack[m->top++] = value; }
static int pop(Machine *m) { return m->stack[--m->top]; }

int execute(Machine *m, const unsigned char *code) {
    for (;; m->steps++) {
        int a, b;
        switch (code[m->pc++]) {
        case PUSH: push(m, code[m->pc++]); break;
        case LOAD: push(m, m->variables[code[m->pc++]]); break;
        case STORE: a = pop(m), m->variables[code[m->pc++]] = a; break;
        case ADD: b = pop(m), a = pop(m), push(m, a + b); break;
        case SUB: b = pop(m), a = pop(m), push(m, a - b); break;
        case MUL: b = pop(m), a = pop(m), push(m, a * b); break;
        case AND: b = pop(m), a = pop(m), push(m, a & b); break;
        case SHIFT: b = pop(m), a = pop(m), push(m, a >> b); break;
        case LESS: b = pop(m), a = pop(m), push(m, a < b); break;
        case JUMP: m->pc = code[m->pc]; break;
        case JUMP_IF_ZERO: m->pc = pop(m) ? m->pc + 1 : code[m->pc]; break;
        case HALT: return pop(m);
        default: return -1;
        }
    }
}

uint32_t run(void) {
    Machine machine = {.variables = {100}};
    uint32_t total = execute(&machine, program);
    return mix(total, machine.steps);
}
