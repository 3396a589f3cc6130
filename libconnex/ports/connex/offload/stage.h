/* Writing part of a line to main memory. A transfer writes every cell, so the lines go to the stack
 * first, BATCH at a time, and the controller copies what is due. */

enum { CELLS = __MACHINE_CELLS__, BATCH = 8 };

void __transfer_out(unsigned local, int count, void *main, int cell_stride, int line_stride);
void __transfer_wait(void);
