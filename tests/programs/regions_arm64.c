/* Prints what libstallmap counts for a loop of known length: a line with the count and the coverage
 * of each event. The loop runs in some calls of a region, and as often again outside it.
 *
 *     regions_arm64 INSTRUCTIONS CALLS EVENT... */
#include "../../lib/include/stallmap.h"
#include "known_loop.h"

#include <math.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    long instructions = strtol(argv[1], NULL, 10), calls = strtol(argv[2], NULL, 10);
    for (long i = 0; i < calls; i++) {
        stallmap_begin("loop");
        run_instructions(instructions / calls);
        stallmap_end("loop");
        run_instructions(instructions / calls);
    }
    for (int i = 3; i < argc; i++) {
        struct stallmap_count count = {NAN, NAN, 0};
        stallmap_read("loop", argv[i], STALLMAP_THIS_THREAD, &count);
        printf("%.0f %f\n", count.value, count.coverage);
    }
    return 0;
}
