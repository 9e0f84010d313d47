namespace Shop
{
    partial class Lines
    {
        int other = 3; // @other-file
    }
}
