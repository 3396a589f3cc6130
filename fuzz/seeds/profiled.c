/* Its profile seeds one target, and its variables give the seeds of each data format. */
unsigned char grey[2][4] = {{1, 2, 3, 4}, {250}}, colour[2][4][3] = {{{9, 8, 7}}};
short sound[8] = {-5, 300}, values[300];
float table[2][4] = {{1.5, -2e9}};
void *volatile used[] = {grey, colour, sound, table};

__attribute__((noinline)) static void halve(short *x, int count) {
    for (int i = 0; i < count; i++)
        if (x[i] > 9) x[i] /= 2;
}

int main(void) {
    for (int round = 0; round < 5; round++) halve(values, used[round % 2] ? 300 : round);
    return values[0];
}
