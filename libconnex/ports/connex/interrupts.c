/* provides: connex_start_timer connex_stop_timer connex_on_interrupt connex_interrupt */
/* assumes: scalar_caller_saved R0 R1 R2 R3 R4 R5 R12 R15,
 * scalar_callee_saved R0 R1 R2 R3 R4 R5 R6 R7 R11 R12 R13 */
#include <bits/mailbox.h>
#include <bits/system.h>

enum { CONTROL, LIMIT, COUNT };
enum { RUN = 1, COMPARE = 2, ACKNOWLEDGE = 4, PENDING = 8 };

static void (*volatile timer_handler)(void);
static volatile unsigned timer_lock;

/* Every thread that issues before the acknowledgement takes the interrupt. The first calls the handler. */
static void dispatch_timer(void) {
    unsigned held = __lock(&timer_lock), control = __TIMER[CONTROL];
    if (control & PENDING) __TIMER[CONTROL] = control | ACKNOWLEDGE;
    void (*handler)(void) = control & PENDING ? timer_handler : NULL;
    __unlock(&timer_lock, held);
    if (handler) handler();
}

void connex_start_timer(uint32_t ticks, void (*handler)(void)) {
    int interrupts = connex_disable_interrupts();
    unsigned held = __lock(&timer_lock);
    timer_handler = handler, __timer_dispatch = dispatch_timer;
    __TIMER[LIMIT] = ticks, __TIMER[COUNT] = 0;
    __TIMER[CONTROL] = ACKNOWLEDGE | (handler ? RUN | COMPARE : 0);
    __unlock(&timer_lock, held);
    connex_restore_interrupts(interrupts);
}

void connex_stop_timer(void) { connex_start_timer(0, NULL); }

void connex_on_interrupt(void (*handler)(int sender, uint32_t message)) { __software_dispatch = handler; }

int connex_interrupt(int thread, uint32_t message) {
    if ((unsigned)thread >= __THREADS) return -1;
    call_thread(thread, IS_MESSAGE, message);
    return 0;
}
