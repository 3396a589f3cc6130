#include "check.h"
#include <string.h>

struct Point {
    int x, y;
};

struct Shape {
    char name[4];
    struct Point corners[2];
    union {
        int number;
        const char *text;
    };
};

#define SHAPES                                                                 \
    {                                                                          \
        "abcd", 1, 2, 3, 4, 5, [2] = {{"x"}, .corners[1].x = 7, 8, 9},         \
        [1].corners = {{1, 1}, {2, 2}}, [1].corners[0] = {.y = 6}, [3].text = "end" + 1, \
    }

static struct Shape fixed[] = SHAPES;
static int ranges[2][5] = {[0 ... 1][1 ... 3] = 4, 5}, *inside = &ranges[1][2] + 1;
static struct Point *origin = &(struct Point){.y = 3};
static struct { int count; short items[]; } open_ended = {2, {10, 20}};
static int tentative[], tentative[2], calls;

int *const changing = (int[]){1, 2}, both_addresses = &changing && &origin;
union Either { struct Point first, second; } eithers[] = {{{1}}, {.second.x = 3}, [0].second.y = 2, [1].second.y = 4};
struct Point constant_points[] = {[0 ... 1] = (struct Point){1, 2}};

static void check_shapes(struct Shape *s) {
    CHECK(!memcmp(s[0].name, "abcd", 4) && s[0].corners[1].y == 4 && s[0].number == 5);
    CHECK(s[1].corners[0].x == 0 && s[1].corners[0].y == 6 && s[1].corners[1].x == 2 && !s[1].name[0]);
    CHECK(!s[2].name[3] && s[2].corners[1].x == 7 && s[2].corners[1].y == 8 && s[2].number == 9);
    CHECK(!strcmp(s[3].text, "nd"));
}

int main(void) {
    struct Shape local[] = SHAPES;
    CHECK(sizeof fixed == 4 * sizeof *fixed && sizeof local == sizeof fixed);
    check_shapes(fixed), check_shapes(local);
    CHECK(ranges[0][0] == 0 && ranges[0][3] == 4 && ranges[0][4] == 0 && *inside == 4 && inside[1] == 5);
    CHECK(origin->y == 3 && open_ended.items[1] == 20 && !tentative[1]);

    int once[6] = {[1 ... 4] = ++calls};
    CHECK(calls == 1 && once[0] == 0 && once[4] == 1 && once[5] == 0);
    for (int round = 0; round < 2; round++) {
        struct Point a = {round}, both[] = {a, {.y = 2}}, *fresh = &(struct Point){5};
        CHECK(both[0].x == round && both[0].y == 0 && both[1].y == 2 && fresh->y == 0);
        fresh->y = a.y = 9;
    }
    unsigned short wide[] = u"a\U0001F600";
    CHECK(sizeof wide == 8 && wide[1] == 0xd83d && sizeof("é" "z") == 4 && L"a" "b"[1] == 'b');

    changing[0] = 5;
    const int seen = changing[0];
    void *nested[] = {(void *[]){&calls, 0}};
    CHECK(seen == 5 && sizeof nested == sizeof(void *) && *(void **)nested[0] == &calls && both_addresses);
    union Either replaced = {.first.x = 1, .second.y = 2}, added = {.second.x = 1, .second.y = 2};
    CHECK(!replaced.second.x && added.second.x == 1 && !eithers[0].second.x && eithers[1].second.x == 3);
    union Either after_range[3] = {[0 ... 2].first.x = 1, [1].second.y = 2};
    union Either by_range[3] = {[1].first.x = 1, [2].second.x = 3, [0 ... 2].second.y = 2};
    CHECK(!after_range[1].second.x && after_range[2].first.x == 1 && !by_range[1].second.x && by_range[2].second.x == 3);
    struct { union Either u; int row[2]; } beside_range = {.u.first.x = 1, .row[0 ... 1] = 5, .u.second.y = 2};
    CHECK(!beside_range.u.second.x && beside_range.row[1] == 5);
    struct Point points[3] = {[0 ... 2] = (struct Point){++calls}};
    CHECK(calls == 2 && points[2].x == 2 && constant_points[1].y == 2);
}
