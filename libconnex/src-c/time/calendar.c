/* provides: gmtime gmtime_r localtime localtime_r mktime timegm difftime */
/* The Gregorian calendar. Local time is UTC. */
#include <errno.h>
#include <time.h>

enum { DAY = 86400, DAYS_IN_400_YEARS = 146097, THURSDAY = 4 };

static long long floored(long long value, int divisor) { return (value - (value < 0 ? divisor - 1 : 0)) / divisor; }

/* From 1970 to the first day of a month. Years are counted from March, which puts leap days last. */
static long long days_until(long long year, long long month) {
    long long extra = floored(month - 2, 12);
    int since_march = month - 2 - 12 * extra;
    year += extra;
    return 365 * year + (year >> 2) - floored(year, 100) + floored(year, 400) + (153 * since_march + 2) / 5 - 719468;
}

struct tm *gmtime_r(const time_t *time, struct tm *date) {
    long long days = floored(*time, DAY), year = 1971 + floored(days * 400, DAYS_IN_400_YEARS);
    while (days_until(year, 0) > days) year--;
    if (year - 1900 != (int)(year - 1900)) return errno = EOVERFLOW, NULL;
    int seconds = *time - days * DAY, day_of_year = days - days_until(year, 0), month = day_of_year / 31;
    if (days_until(year, month + 1) <= days) month++;
    *date = (struct tm){
        .tm_sec = seconds % 60, .tm_min = seconds / 60 % 60, .tm_hour = seconds / 3600,
        .tm_mday = days - days_until(year, month) + 1, .tm_mon = month, .tm_year = year - 1900,
        .tm_wday = days + THURSDAY - 7 * floored(days + THURSDAY, 7), .tm_yday = day_of_year,
    };
    return date;
}

time_t timegm(struct tm *date) {
    long long days = days_until(date->tm_year + 1900ll, date->tm_mon) + date->tm_mday - 1;
    time_t time = days * DAY + date->tm_hour * 3600ll + date->tm_min * 60ll + date->tm_sec;
    return gmtime_r(&time, date) ? time : -1;
}

struct tm *gmtime(const time_t *time) {
    static struct tm date;
    return gmtime_r(time, &date);
}

struct tm *localtime(const time_t *time) { return gmtime(time); }
struct tm *localtime_r(const time_t *time, struct tm *date) { return gmtime_r(time, date); }
time_t mktime(struct tm *date) { return timegm(date); }
double difftime(time_t later, time_t earlier) { return later - earlier; }
