/* A Huffman code from a heap, a bit writer and a tree-walking reader. */
#include "bench.h"

struct node { unsigned weight; short child[2]; };
struct stream { uint8_t *next; uint32_t bits; int count; };

static struct node nodes[512];
static int heap[257], heap_size;
static struct { uint32_t bits; uint8_t length; } codes[256];

static void push(int node) {
    int at = ++heap_size;
    for (; at > 1 && nodes[heap[at / 2]].weight > nodes[node].weight; at /= 2) heap[at] = heap[at / 2];
    heap[at] = node;
}

static int pop(void) {
    int top = heap[1], last = heap[heap_size--], at = 1;
    for (int child; (child = 2 * at) <= heap_size; at = child) {
        if (child < heap_size && nodes[heap[child + 1]].weight < nodes[heap[child]].weight) child++;
        if (nodes[last].weight <= nodes[heap[child]].weight) break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return top;
}

static void assign(int node, uint32_t bits, int length) {
    if (node < 256) {
        codes[node].bits = bits;
        codes[node].length = length;
        return;
    }
    assign(nodes[node].child[0], bits, length + 1);
    assign(nodes[node].child[1], bits | 1u << length, length + 1);
}

static void put(struct stream *stream, uint32_t bits, int length) {
    stream->bits |= bits << stream->count;
    for (stream->count += length; stream->count >= 8; stream->count -= 8) {
        *stream->next++ = stream->bits;
        stream->bits >>= 8;
    }
}

static int get(struct stream *stream) {
    if (stream->count == 0) stream->bits = *stream->next++, stream->count = 8;
    int bit = stream->bits & 1;
    stream->bits >>= 1;
    stream->count--;
    return bit;
}

uint32_t run(void) {
    static uint8_t text[12000], packed[16000];
    int count = 256;
    make_text((char *)text, sizeof text);
    for (int i = 0; i < 256; i++) nodes[i].weight = 1;
    for (size_t i = 0; i < sizeof text; i++) nodes[text[i]].weight++;
    for (int i = 0; i < 256; i++) push(i);
    while (heap_size > 1) {
        int left = pop(), right = pop();
        nodes[count] = (struct node){nodes[left].weight + nodes[right].weight, {left, right}};
        push(count++);
    }
    int root = pop();
    assign(root, 0, 0);
    struct stream writer = {packed, 0, 0}, reader = writer;
    for (size_t i = 0; i < sizeof text; i++) put(&writer, codes[text[i]].bits, codes[text[i]].length);
    put(&writer, 0, 7);
    uint32_t sum = writer.next - packed;
    for (size_t i = 0; i < sizeof text; i++) {
        int node = root;
        while (node >= 256) node = nodes[node].child[get(&reader)];
        sum = mix(sum, node);
    }
    return sum;
}
