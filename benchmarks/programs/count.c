int count(int limit)
{
    int n = 0;
    long sum = 0;
    while (n < limit) {
        sum += n;
        n++; // @count
    }
    return n;
}
