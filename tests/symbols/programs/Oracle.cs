// Prints the points, scopes and locals of symbol files as each format's own reader sees them.
using System;
using System.IO;
using System.Linq;
using System.Reflection.Metadata;
using System.Reflection.Metadata.Ecma335;
using Mono.CompilerServices.SymbolWriter;

static class Oracle
{
    static readonly TextWriter Output = new StreamWriter(Console.OpenStandardOutput());

    static void Print(params object[] fields) => Output.WriteLine(string.Join("|", fields));

    static void Main(string[] paths)
    {
        foreach (var path in paths)
            if (path.EndsWith(".mdb")) PrintMdb(path); else PrintPdb(path);
        Output.Flush();
    }

    static void PrintPdb(string path)
    {
        var pdb = MetadataReaderProvider.FromPortablePdbStream(File.OpenRead(path)).GetMetadataReader();
        foreach (var method in pdb.MethodDebugInformation)
        {
            int token = MetadataTokens.GetToken(method.ToDefinitionHandle());
            foreach (var p in pdb.GetMethodDebugInformation(method).GetSequencePoints())
            {
                var file = pdb.GetString(pdb.GetDocument(p.Document).Name);
                Print(token, p.Offset, file, p.StartLine, p.StartColumn, p.EndLine, p.EndColumn, p.IsHidden);
            }
            foreach (var scope in pdb.GetLocalScopes(method).Select(pdb.GetLocalScope))
            {
                Print(token, scope.StartOffset, scope.EndOffset);
                foreach (var local in scope.GetLocalVariables().Select(pdb.GetLocalVariable))
                    Print(token, pdb.GetString(local.Name), local.Index, scope.StartOffset, scope.EndOffset);
            }
        }
    }

    static void PrintMdb(string path)
    {
        var mdb = MonoSymbolFile.ReadSymbolFile(path);
        foreach (var method in mdb.Methods)
        {
            foreach (var p in method.GetLineNumberTable().LineNumbers)
            {
                int column = Math.Max(p.Column, 0);
                Print(method.Token, p.Offset, mdb.GetSourceFile(p.File).FileName, p.Row, column,
                    p.EndRow < 0 ? p.Row : p.EndRow, p.EndRow < 0 ? column : p.EndColumn,
                    p.IsHidden || p.Row == 0xfeefee || p.Row <= 0);
            }
            var blocks = method.GetCodeBlocks();
            foreach (var block in blocks)
                Print(method.Token, block.StartOffset, block.EndOffset);
            foreach (var local in method.GetLocals())
                if (local.BlockIndex > 0)
                    Print(method.Token, local.Name, local.Index,
                        blocks[local.BlockIndex - 1].StartOffset, blocks[local.BlockIndex - 1].EndOffset);
                else
                    Print(method.Token, local.Name, local.Index, "method");
        }
    }
}
