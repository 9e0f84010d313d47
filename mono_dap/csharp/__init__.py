"""C# as users write and read it."""
