#include <vector.h>

struct Holder { vector line; }; // error: vectors lie in local memory
int variadic(int, ...);

int misuse(vector v, vector *lines, short *words, int n) {
    words = lines; // error: points into local memory
    lines = (vector *)words; // error: points into local memory
    read(words, 1, words); // error: points into local memory
    n = v; // error: use a reduction
    n = v[0]; // error: 'cellAt' reads one cell
    v = lines[v]; // error: use 'gather'
    v = v * 1.5; // error: invalid operands
    v = shiftLeft(v, 1, n); // error: ZERO, REPEAT or ROTATE
    variadic(1, v); // error: only to a parameter that a prototype names
    if (v) goto masked; // error: use 'where' // error: into a 'where'
    while (n) {
        where (v) {
        masked:
            break; // error: out of a 'where'
        } elsewhere
            return 0; // error: out of a 'where'
        where (v) for (;;) break;
    }
    vector sized[n]; // error: its length must be constant
    return 1;
}
