/* provides: __free_vector_stack __limit_vector_stack __is_in_interrupt */
/* The side of <bits/thread.h> for one hardware thread, with no array and no interrupts. */
#include <bits/thread.h>

struct vector_stack __free_vector_stack(void) { return (struct vector_stack){0, 0}; }
void __limit_vector_stack(unsigned limit) { (void)limit; }
int __is_in_interrupt(void) { return 0; }
