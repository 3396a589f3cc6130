/* A chained hash table of words, an AVL tree and a linked list. */
#include "bench.h"

typedef struct Entry { struct Entry *next; const char *word; int length, count; } Entry;
typedef struct Tree { struct Tree *left, *right; int key, height; } Tree;

static Entry entries[512], *buckets[61];
static Tree trees[1500];
static int entry_count, tree_count;

static int same(const char *a, const char *b, int length) {
    while (length > 0 && *a == *b) a++, b++, length--;
    return length == 0;
}

static Entry *intern(const char *word, int length) {
    unsigned hash = 5381;
    for (int i = 0; i < length; i++) hash = hash * 33 + word[i];
    Entry **link = &buckets[hash % 61];
    for (; *link; link = &(*link)->next)
        if ((*link)->length == length && same((*link)->word, word, length)) return *link;
    entries[entry_count] = (Entry){NULL, word, length, 0};
    return *link = &entries[entry_count++];
}

static int height(const Tree *tree) { return tree ? tree->height : 0; }

static Tree *measured(Tree *tree) {
    int left = height(tree->left), right = height(tree->right);
    tree->height = 1 + (left > right ? left : right);
    return tree;
}

static Tree *rotate_right(Tree *tree) {
    Tree *top = tree->left;
    tree->left = top->right;
    top->right = measured(tree);
    return measured(top);
}

static Tree *rotate_left(Tree *tree) {
    Tree *top = tree->right;
    tree->right = top->left;
    top->left = measured(tree);
    return measured(top);
}

static Tree *insert(Tree *tree, int key) {
    if (!tree) {
        trees[tree_count] = (Tree){NULL, NULL, key, 1};
        return &trees[tree_count++];
    }
    if (key < tree->key) tree->left = insert(tree->left, key);
    else if (key > tree->key) tree->right = insert(tree->right, key);
    int balance = height(tree->left) - height(tree->right);
    if (balance > 1) {
        if (key > tree->left->key) tree->left = rotate_left(tree->left);
        return rotate_right(tree);
    }
    if (balance < -1) {
        if (key < tree->right->key) tree->right = rotate_right(tree->right);
        return rotate_left(tree);
    }
    return measured(tree);
}

static uint32_t walk(const Tree *tree, uint32_t sum) { return tree ? walk(tree->right, mix(walk(tree->left, sum), tree->key)) : sum; }

static Entry *reversed(Entry *list) {
    Entry *done = NULL;
    while (list) {
        Entry *next = list->next;
        list->next = done;
        done = list;
        list = next;
    }
    return done;
}

uint32_t run(void) {
    static char text[16000];
    Tree *root = NULL;
    uint32_t sum = 0;
    entry_count = tree_count = 0;
    memset(buckets, 0, sizeof buckets);
    make_text(text, sizeof text);
    for (const char *p = text, *start = text; *p; p++)
        if (*p == ' ' && p - start > 5) intern(start, p - start > 7 ? 7 : p - start)->count++, start = p + 1;
    for (int i = 0; i < 61; i++)
        for (Entry *entry = buckets[i] = reversed(buckets[i]); entry; entry = entry->next) sum = mix(sum, entry->count);
    for (int i = 0; i < 1500; i++) root = insert(root, next_random() % 4000);
    return walk(root, sum);
}
