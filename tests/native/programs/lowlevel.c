#include <stdlib.h>

struct point { int x, y; };

static int twice(int value)
{
    return value * 2; // twice
} // twice-end

int work(int count)
{
    struct point place = { count, 7 }; // work
    int total = twice(count); // call
    for (int i = 0; i < 3000000; i++) total += i & 1; // loop
    return total + place.y; // sum
} // work-end

int descend(int depth)
{
    int below = depth ? descend(depth - 1) : 0; // descend
    return below + 1; // ascend
}

int call_back(int (*callback)(int))
{
    int result = callback(4); // call-back
    return result + 1; // called-back
}

void crash(int *where)
{
    *where = 1; // crash
}

void give_up(void)
{
    abort(); // abort
}

int bottomless(int depth)
{
    return bottomless(depth + 1) + 1;
}
