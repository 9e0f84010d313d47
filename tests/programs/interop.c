/* The C half of Interop.cs. */
#include <stdint.h>

struct point { int x, y; };

int scale(int value, int factor)
{
    int product = value * factor; // @scale
    struct point corner = {value, product}; // @corner
    int squares[3] = {1, 4, 9};
    return corner.y + squares[0] - 1; // @scaled
}

int visit(int (*callback)(int), int rounds)
{
    int sum = 0; // @visit
    for (int round = 0; round < rounds; round++) {
        int answer = callback(round); // @call
        sum += answer; // @called
    }
    return sum;
}

void crash(int *nowhere)
{
    *nowhere = 1; // @crash
}

int dive(int depth)
{
    volatile char ballast[512];
    ballast[0] = (char)depth;
    return dive(depth + 1) + ballast[0];
}
