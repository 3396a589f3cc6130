static int last(int count) {
    _Alignas(64) int aligned[2] = {5, 6};
    short varying[count];
    for (int i = 0; i < count; i++) varying[i] = i + aligned[1];
    return varying[count - 1];
}

int main(void) { return last(3); }
