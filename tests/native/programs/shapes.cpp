// C++ and large values, for plain.c to load as it does late.c.
int count = -1, depth = -2;

namespace shapes {
int level = 4, depth = 3;

struct Base { int first = 1, row[2000] = {0, 6}; };

struct Tag { int id = 10; };
typedef int Pair[2];

struct Mixed : Tag {
    int id = 11;
    union { int whole = 12; struct { short half, rest; }; };
    Pair pair = {13, 14};
    int (*rows)[2] = &pair;
    int &alias = id;
    virtual ~Mixed() {}
};

class Shape : Base {
    int count = 7;
    unsigned low : 3, high : 5;
    struct { int x = 8; } corner;

public:
    int area(int &scale)
    {
        Mixed mixed, *const pointer = &mixed;
        low = 5, high = 9;
        const char *label = "h\xc3\xa9 \xe2\x82\xac";
        return count * scale + *label; // @area
    }
};
}

struct { int size; char bytes[1 << 24]; } big;

extern "C" int late(int n)
{
    big.bytes[5000000] = 'a';
    return shapes::Shape().area(n);
}
