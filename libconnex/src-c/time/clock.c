/* provides: clock_gettime time timespec_get gettimeofday */
#include <bits/system.h>
#include <sys/time.h>
#include <time.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
    long long parts[2] = {0};
    int result = __checked(__host_call(__CLOCK_GETTIME, clock, (long)parts));
    *now = (struct timespec){parts[0], parts[1]};
    return result;
}

int timespec_get(struct timespec *now, int base) { return base == TIME_UTC && !clock_gettime(CLOCK_REALTIME, now) ? base : 0; }

time_t time(time_t *result) {
    struct timespec now;
    if (clock_gettime(CLOCK_REALTIME, &now)) now.tv_sec = -1;
    if (result) *result = now.tv_sec;
    return now.tv_sec;
}

int gettimeofday(struct timeval *result, void *zone) {
    struct timespec now;
    int status = clock_gettime(CLOCK_REALTIME, &now);
    *result = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
    return (void)zone, status;
}
