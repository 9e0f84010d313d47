"""Native debuggers behind one small interface. They know nothing of Mono."""
