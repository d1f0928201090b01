/* Its arguments are those of starter_run. */
#include "experiment/starter.h"

#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc < 5)
        return EXIT_FAILURE;
    starter_run(atoi(argv[1]), atoi(argv[2]), argv[3], argv + 4);
}
