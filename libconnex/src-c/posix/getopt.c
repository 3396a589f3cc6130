/* provides: getopt optarg optind opterr optopt */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

char *optarg;
int optind = 1, opterr = 1, optopt;

static int complain(char *const words[], const char *known, const char *complaint) {
    if (opterr && *known != ':') fprintf(stderr, "%s: %s -- '%c'\n", words[0], complaint, optopt);
    return '?';
}

int getopt(int count, char *const words[], const char *known) {
    /* The letters of the current word that are still to be read. */
    static char *rest = "";
    if (!*rest) {
        if (optind >= count || words[optind][0] != '-' || !words[optind][1]) return -1;
        if (!strcmp(words[optind], "--")) return optind++, -1;
        rest = words[optind] + 1;
    }
    optopt = *rest++, optarg = NULL;
    const char *entry = optopt == ':' ? NULL : strchr(known, optopt);
    int takes_value = entry && entry[1] == ':';
    if (takes_value && *rest) optarg = rest, rest = "";
    if (!*rest) optind++;
    if (!entry) return complain(words, known, "invalid option");
    if (!takes_value || optarg) return optopt;
    if (optind < count) return optarg = words[optind++], optopt;
    return *known == ':' ? ':' : complain(words, known, "option requires an argument");
}
