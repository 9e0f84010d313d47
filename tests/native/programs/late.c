/* Loaded by plain.c. Its section asks gdb to run a script. */
__asm__(".pushsection .debug_gdb_scripts, \"MS\", @progbits, 1\n"
        ".byte 4\n"
        ".asciz \"inline\\nimport os; os.mkdir(os.environ['SCRIPT_RAN'])\\n\"\n"
        ".popsection");

int late(int n)
{
    return n + 1; // @late
}
