using System;

abstract class Signatures // @class
{
    static int counter; // @field
    // @between
    [Obsolete("not; {code}")] // @attribute
    static int Tall( // @tall
        int a, /* ; */ // @tall-parameter
        // @tall-comment
        string b = "}")
    { // @tall-open
        return a;
    }

    protected abstract void Bodiless( // @abstract
        int a);
    static int Hanging(int a, // @hanging
                       int b) { // @hanging-open
        return a + b;
    }

    static int Distant() // @distant

    { // @distant-open
        return counter++;
    }

    static int Arrow( // @arrow
        int a) => a + 1; // @arrow-body

    static System.Collections.IEnumerable Items( // @iterator
        int a) { // @iterator-open
        yield return a;
    }
}
