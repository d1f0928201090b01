/* Marks the phases of a small program as regions, and reads one result itself. Try it with
 * STALLMAP_REPORT=stderr, and under stallmap. */
#include <stallmap.h>
#include <stdlib.h>

enum {
    COUNT = 1 << 20,
    ROUNDS = 5
};

static int compare(const void *left, const void *right)
{
    int a = *(const int *)left, b = *(const int *)right;
    return (a > b) - (a < b);
}

int main(void)
{
    int *numbers = malloc(COUNT * sizeof *numbers);
    if (!numbers)
        return 1;
    for (int round = 0; round < ROUNDS; round++) {
        stallmap_begin("round");

        stallmap_begin("fill");
        for (int i = 0; i < COUNT; i++)
            numbers[i] = (int)random();
        stallmap_end("fill");

        stallmap_begin("sort");
        qsort(numbers, COUNT, sizeof *numbers, compare);
        stallmap_end("sort");

        stallmap_end("round");
    }
    free(numbers);

    struct stallmap_count time;
    if (stallmap_read("round/sort", "time", STALLMAP_THIS_THREAD, &time) == 0)
        printf("a sort takes %.0f ms\n", time.value / (double)time.calls / 1e6);
    return 0;
}
