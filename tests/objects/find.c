/* Reads RGB pixels from standard input, and prints a count and up to ten objects. */
#include <stdio.h>
#include <stdlib.h>

#include "colonies.h"

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const int width = atoi(argv[1]), height = atoi(argv[2]);
    const size_t bytes = (size_t)width * (size_t)height * 3;
    void *pixels = malloc(bytes), *workspace = malloc(colonies_workspace_size(width, height));
    if (fread(pixels, 1, bytes, stdin) != bytes)
        return 1;

    const colonies_image image = {pixels, 8, width, height, 3 * width, 3, 1};
    colonies_point points[10];
    const size_t count = colonies_detect(&image, workspace, COLONIES_CUTOFF, points, 10);
    printf("%d\n", (int)count);
    for (size_t i = 0; i < count && i < 10; i++)
        printf("%f %f %f\n", points[i].x, points[i].y, points[i].score);
    free(pixels);
    free(workspace);
    return 0;
}
