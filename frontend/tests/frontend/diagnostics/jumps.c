void jumps(int n) {
    goto inside; // error: into the scope of a variable-length array
    {
        int array[n];
    inside:
        array[0] = ({ within: 1; });
    }
    switch (n) {
    case 1 ... 5:
    case 3: // error: duplicate 'case'
    case n: // error: not an integer constant expression
    default:
    default: // error: duplicate 'default'
        goto within; // error: into a statement expression
    }
    int numbers[2] = {[2] = 1}; // error: has no such element
    __asm__("%1" : "=r"(n)); // error: names no operand
    __asm__("" : "=q"(n)); // error: does not suit
}
