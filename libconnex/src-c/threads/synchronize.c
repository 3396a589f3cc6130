/* provides: mtx_init mtx_destroy mtx_lock mtx_trylock mtx_timedlock mtx_unlock cnd_init cnd_destroy
 * cnd_signal cnd_broadcast cnd_wait cnd_timedwait call_once thrd_sleep */
/* Every wait polls and yields: a hardware thread has nothing better to do, and a guest gets its turn. */
#include <bits/thread.h>

/* A null deadline never passes. */
static int has_passed(clockid_t clock, const struct timespec *deadline) {
    struct timespec now;
    if (!deadline) return 0;
    if (clock_gettime(clock, &now)) return 1;
    return now.tv_sec != deadline->tv_sec ? now.tv_sec > deadline->tv_sec : now.tv_nsec >= deadline->tv_nsec;
}

int thrd_sleep(const struct timespec *duration, struct timespec *remaining) {
    enum { SECOND = 1000000000 };
    struct timespec end;
    if (duration->tv_nsec < 0 || duration->tv_nsec >= SECOND || clock_gettime(CLOCK_MONOTONIC, &end)) return -2;
    end.tv_sec += duration->tv_sec, end.tv_nsec += duration->tv_nsec;
    if (end.tv_nsec >= SECOND) end.tv_sec++, end.tv_nsec -= SECOND;
    do thrd_yield();
    while (!has_passed(CLOCK_MONOTONIC, &end));
    if (remaining) *remaining = (struct timespec){0};
    return 0;
}

int mtx_init(mtx_t *mutex, int type) { return *mutex = (mtx_t){.__type = type}, thrd_success; }
void mtx_destroy(mtx_t *mutex) { (void)mutex; }

int mtx_trylock(mtx_t *mutex) {
    int self = thrd_current()->id, owner = __swap_if(&mutex->__owner, 0, self);
    if (owner && (owner != self || !(mutex->__type & mtx_recursive))) return thrd_busy;
    mutex->__depth++;
    return thrd_success;
}

int mtx_timedlock(mtx_t *mutex, const struct timespec *deadline) {
    while (mtx_trylock(mutex) != thrd_success) {
        if (has_passed(CLOCK_REALTIME, deadline)) return thrd_timedout;
        if (!deadline && mutex->__owner == thrd_current()->id) __fatal("a thread locked a mutex that it already holds\n");
        thrd_yield();
    }
    return thrd_success;
}

int mtx_lock(mtx_t *mutex) { return mtx_timedlock(mutex, NULL); }

int mtx_unlock(mtx_t *mutex) {
    if (mutex->__owner != thrd_current()->id) return thrd_error;
    if (!--mutex->__depth) __atomic_store_n(&mutex->__owner, 0, __ATOMIC_SEQ_CST);
    return thrd_success;
}

int cnd_init(cnd_t *condition) { return condition->__signals = 0, thrd_success; }
void cnd_destroy(cnd_t *condition) { (void)condition; }
int cnd_broadcast(cnd_t *condition) { return __atomic_fetch_add(&condition->__signals, 1, __ATOMIC_SEQ_CST), thrd_success; }

/* Waking the other waiters too is allowed. */
int cnd_signal(cnd_t *condition) { return cnd_broadcast(condition); }

int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *deadline) {
    unsigned seen = condition->__signals;
    if (mtx_unlock(mutex) != thrd_success) return thrd_error;
    while (condition->__signals == seen && !has_passed(CLOCK_REALTIME, deadline)) thrd_yield();
    int result = condition->__signals == seen ? thrd_timedout : thrd_success;
    mtx_lock(mutex);
    return result;
}

int cnd_wait(cnd_t *condition, mtx_t *mutex) { return cnd_timedwait(condition, mutex, NULL); }

void call_once(once_flag *flag, void (*function)(void)) {
    enum { UNCALLED, RUNNING, DONE };
    if (__swap_if(&flag->__state, UNCALLED, RUNNING) == UNCALLED) {
        function();
        flag->__state = DONE;
    }
    while (flag->__state != DONE) thrd_yield();
}
