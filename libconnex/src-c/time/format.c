/* provides: strftime asctime ctime */
#include <stdio.h>
#include <time.h>

static const char *const days[] = {"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"};
static const char *const months[] = {"January", "February", "March",     "April",   "May",      "June",
                                     "July",    "August",   "September", "October", "November", "December"};

static int days_in(int year) { return 365 + (year % 4 == 0 && (year % 100 || year % 400 == 0)); }

/* An ISO 8601 week belongs to the year that holds its Thursday. */
static int iso_week(const struct tm *date, int *year) {
    int thursday = date->tm_yday + 3 - (date->tm_wday + 6) % 7;
    *year = date->tm_year + 1900;
    if (thursday < 0) thursday += days_in(--*year);
    else if (thursday >= days_in(*year)) thursday -= days_in((*year)++);
    return thursday / 7 + 1;
}

/* The format that a conversion stands for, if it is made of others or of fixed text. */
static const char *abbreviated(int letter, const struct tm *date) {
    switch (letter) {
    case 'c': return "%a %b %e %T %Y";
    case 'D': case 'x': return "%m/%d/%y";
    case 'F': return "%Y-%m-%d";
    case 'r': return "%I:%M:%S %p";
    case 'R': return "%H:%M";
    case 'T': case 'X': return "%H:%M:%S";
    case 'A': return days[date->tm_wday % 7u];
    case 'B': return months[date->tm_mon % 12u];
    case 'p': return date->tm_hour < 12 ? "AM" : "PM";
    case 'n': return "\n";
    case 't': return "\t";
    case 'z': return "+0000";
    case 'Z': return "UTC";
    default: return NULL;
    }
}

static int convert(char *text, size_t size, int letter, const struct tm *date) {
    int year = date->tm_year + 1900, week_year, week = iso_week(date, &week_year), value, digits = 2;
    const char *format = abbreviated(letter, date);
    if (format) return strftime(text, size, format, date) ?: size;
    switch (letter) {
    case 'a': return snprintf(text, size, "%.3s", abbreviated('A', date));
    case 'b': case 'h': return snprintf(text, size, "%.3s", abbreviated('B', date));
    case 'e': return snprintf(text, size, "%2d", date->tm_mday);
    case 'C': value = year / 100; break;
    case 'd': value = date->tm_mday; break;
    case 'g': value = week_year % 100; break;
    case 'G': value = week_year, digits = 1; break;
    case 'H': value = date->tm_hour; break;
    case 'I': value = (date->tm_hour + 11) % 12 + 1; break;
    case 'j': value = date->tm_yday + 1, digits = 3; break;
    case 'm': value = date->tm_mon + 1; break;
    case 'M': value = date->tm_min; break;
    case 'S': value = date->tm_sec; break;
    case 'u': value = (date->tm_wday + 6) % 7 + 1, digits = 1; break;
    case 'U': value = (date->tm_yday + 7 - date->tm_wday) / 7; break;
    case 'V': value = week; break;
    case 'w': value = date->tm_wday, digits = 1; break;
    case 'W': value = (date->tm_yday + 7 - (date->tm_wday + 6) % 7) / 7; break;
    case 'y': value = year % 100; break;
    case 'Y': value = year, digits = 1; break;
    default: return snprintf(text, size, letter == '%' ? "%c" : "%%%c", letter);
    }
    return snprintf(text, size, "%0*d", digits, value);
}

size_t strftime(char *text, size_t size, const char *format, const struct tm *date) {
    size_t length = 0;
    for (; *format && length < size; format++) {
        if (*format != '%' || !format[1]) {
            text[length++] = *format;
        } else {
            format += 1 + ((format[1] == 'E' || format[1] == 'O') && format[2]);
            length += convert(text + length, size - length, *format, date);
        }
    }
    return length < size ? (text[length] = 0, length) : 0;
}

char *asctime(const struct tm *date) {
    static char text[40];
    return date && strftime(text, sizeof text, "%c\n", date) ? text : NULL;
}

char *ctime(const time_t *time) { return asctime(localtime(time)); }
