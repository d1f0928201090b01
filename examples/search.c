/* A search engine's inner step: the documents that hold both of two words. It is the program of
 * docs/tutorial.md. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    WORDS = 40,
    POSTINGS = 60000 /* documents that hold each word */
};

/** Lists documents in rising order. */
static void make_postings(uint32_t *postings, uint64_t *seed)
{
    uint32_t document = 0;
    for (size_t i = 0; i < POSTINGS; i++) {
        *seed = *seed * 6364136223846793005U + 1442695040888963407U;
        postings[i] = document += 1 + (uint32_t)(*seed >> 60);
    }
}

__attribute__((noinline)) static size_t count_common(const uint32_t *a, const uint32_t *b)
{
    size_t i = 0, j = 0, common = 0;
    while (i < POSTINGS && j < POSTINGS) {
        uint32_t x = a[i], y = b[j];
        if (x < y)
            i++;
        else if (x > y)
            j++;
        else
            i++, j++, common++;
    }
    return common;
}

int main(void)
{
    static uint32_t postings[WORDS][POSTINGS];
    uint64_t seed = 1;
    for (int word = 0; word < WORDS; word++)
        make_postings(postings[word], &seed);
    size_t matches = 0;
    for (int first = 0; first < WORDS; first++)
        for (int second = 0; second < WORDS; second++)
            matches += first == second ? 0 : count_common(postings[first], postings[second]);
    printf("%zu matches\n", matches);
    return EXIT_SUCCESS;
}
