/* provides: getSWThreadId mutex_init mutex_lock mutex_trylock mutex_unlock */
/* The mutex of the GCC port's paper. */
#include <bits/thread.h>
#include <connex.h>

int getSWThreadId(void) { return thrd_current()->id; }

int mutex_init(struct mutex *mutex) { return *mutex = (struct mutex){0}, 0; }

int mutex_trylock(struct mutex *mutex) {
    int self = getSWThreadId(), owner = self;
    compareAndSwap(&mutex->threadId, 0, owner);
    if (owner && owner != self) return -1;
    mutex->lockCount++;
    return 0;
}

int mutex_lock(struct mutex *mutex) {
    while (mutex_trylock(mutex)) thrd_yield();
    return 0;
}

int mutex_unlock(struct mutex *mutex) {
    if (mutex->threadId != getSWThreadId()) return -1;
    if (!--mutex->lockCount) __atomic_store_n(&mutex->threadId, 0, __ATOMIC_SEQ_CST);
    return 0;
}
