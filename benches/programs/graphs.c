/* Shortest paths by Dijkstra and by Floyd, a maze by breadth-first search, and union-find. */
#include "bench.h"

#define NODES 40
#define SIDE 48
#define FAR 1000000

int weight[NODES][NODES], distance[NODES], parent[SIDE * SIDE];
char done[NODES], maze[SIDE][SIDE];

int dijkstra(int source, int count) {
    for (int i = 0; i < count; i++) distance[i] = FAR, done[i] = 0;
    distance[source] = 0;
    for (;;) {
        int best = -1;
        for (int i = 0; i < count; i++)
            if (!done[i] && (best < 0 || distance[i] < distance[best])) best = i;
        if (best < 0) return distance[count - 1];
        done[best] = 1;
        for (int i = 0; i < count; i++)
            if (distance[best] + weight[best][i] < distance[i]) distance[i] = distance[best] + weight[best][i];
    }
}

void floyd(int count) {
    for (int k = 0; k < count; k++)
        for (int i = 0; i < count; i++)
            for (int j = 0; j < count; j++)
                if (weight[i][k] + weight[k][j] < weight[i][j]) weight[i][j] = weight[i][k] + weight[k][j];
}

int flood(void) {
    static const int dx[] = {1, 0, -1, 0}, dy[] = {0, 1, 0, -1};
    static struct { short x, y, steps; } queue[SIDE * SIDE + 1];
    int head = 0, tail = 1;
    queue[0].x = queue[0].y = SIDE / 2;
    for (; head < tail; head++)
        for (int d = 0; d < 4; d++) {
            int x = queue[head].x + dx[d], y = queue[head].y + dy[d];
            if (x < 0 || y < 0 || x >= SIDE || y >= SIDE || maze[y][x]) continue;
            maze[y][x] = 2;
            queue[tail].x = x, queue[tail].y = y, queue[tail++].steps = queue[head].steps + 1;
        }
    return queue[tail - 1].steps + tail;
}

int find(int node) { return parent[node] == node ? node : (parent[node] = find(parent[node])); }

uint32_t run(void) {
    uint32_t sum = 0;
    for (int i = 0; i < NODES; i++)
        for (int j = 0; j < NODES; j++) weight[i][j] = next_random() % 4 ? FAR : 1 + next_random() % 99;
    for (int i = 0; i < 12; i++) sum = mix(sum, dijkstra(i, NODES));
    floyd(NODES);
    for (int i = 0; i < SIDE * SIDE; i++) maze[i / SIDE][i % SIDE] = next_random() % 5 == 0, parent[i] = i;
    sum = mix(sum, flood() + weight[3][7]);
    for (int i = 0; i < 2000; i++) {
        int a = find(next_random() % (SIDE * SIDE)), b = find(next_random() % (SIDE * SIDE));
        if (a != b) parent[a] = b, sum++;
    }
    return sum;
}
