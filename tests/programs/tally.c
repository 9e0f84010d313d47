int weigh(int value, int (*adjust)(int))
{
    int weight = value * 3; // @weigh
    weight += adjust(weight);
    return weight;
}
