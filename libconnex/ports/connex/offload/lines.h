/* Borrowing lines of local memory, and moving them. */

enum { CELLS = __MACHINE_CELLS__ };

void __transfer_in(unsigned local, int count, const void *main, int cell_stride, int line_stride);
void __transfer_out(unsigned local, int count, void *main, int cell_stride, int line_stride);
void __transfer_wait(void);

static inline unsigned vector_stack(void) {
    unsigned top;
    __asm__ volatile("move %0,R10" : "=r"(top));
    return top;
}

static inline void set_vector_stack(unsigned top) { __asm__ volatile("move R10,%0" : : "r"(top) : "memory"); }
