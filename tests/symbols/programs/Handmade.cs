// Writes, with each format's own writer, the records that no compiler emits.
using System;
using System.IO;
using System.Reflection;
using System.Reflection.Metadata;
using System.Reflection.Metadata.Ecma335;
using System.Reflection.PortableExecutable;
using Mono.CompilerServices.SymbolWriter;

class Handmade : IMethodDef
{
    public string Name => "Main";
    public int Token => typeof(Handmade).Assembly.EntryPoint.MetadataToken;

    static void Main(string[] paths)
    {
        WriteMdbOfThisProgram(paths[0]);
        WriteAssemblyWithDebugTables(paths[1]);
    }

    static void WriteMdbOfThisProgram(string assembly)
    {
        var writer = new MonoSymbolWriter(assembly);
        var file = writer.DefineDocument("/src/Main.cs");
        var other = writer.DefineDocument("/src/Other.cs");
        var unit = writer.DefineCompilationUnit(file);
        unit.AddFile(other);
        int outer = writer.DefineNamespace("Shop", unit, new[] { "System", "System.IO" }, 0);
        int inner = writer.DefineNamespace("Shop.Till", unit, new[] { "System.Text" }, outer);

        var method = writer.OpenMethod(unit, inner, new Handmade());
        method.MarkSequencePoint(0, file, 10, 5, 12, 9, false);
        method.MarkSequencePoint(2, other, 70000, 300, 70000, 310, false);
        method.MarkSequencePoint(4, file, 3, 1, true);
        method.MarkSequencePoint(400, file, 11, 2, false);
        writer.DefineLocalVariable(0, "whole");
        writer.OpenScope(2);
        writer.DefineLocalVariable(1, "inner");
        writer.CloseScope(4);
        writer.DefineScopeVariable(1, 2);
        writer.DefineScopeVariable(2, -1);
        writer.CloseMethod();

        writer.DefineAnonymousScope(1);
        writer.DefineCapturedLocal(1, "größe", "<größe>");
        writer.DefineCapturedParameter(1, "count", "<count>");
        writer.DefineCapturedThis(1, "$this");
        writer.DefineAnonymousScope(2);
        writer.DefineCapturedScope(2, 1, "<>f__ref$1");
        writer.WriteSymbolFile(typeof(Handmade).Module.ModuleVersionId);
    }

    static void WriteAssemblyWithDebugTables(string path)
    {
        var tables = new MetadataBuilder();
        tables.AddModule(0, tables.GetOrAddString("Own.dll"), tables.GetOrAddGuid(Guid.NewGuid()), default, default);
        var code = new BlobBuilder();
        var il = new InstructionEncoder(new BlobBuilder());
        il.OpCode(ILOpCode.Nop);
        il.OpCode(ILOpCode.Ret);
        var method = tables.AddMethodDefinition(MethodAttributes.Static, 0, tables.GetOrAddString("Run"),
            tables.GetOrAddBlob(new byte[] { 0, 0, 1 }), new MethodBodyStreamEncoder(code).AddMethodBody(il),
            MetadataTokens.ParameterHandle(1));
        tables.AddTypeDefinition(0, default, tables.GetOrAddString("<Module>"), default,
            MetadataTokens.FieldDefinitionHandle(1), method);

        var document = tables.AddDocument(tables.GetOrAddDocumentName("/src/Own.cs"), default, default, default);
        // No locals; at offset 0, four columns from 7:9; at offset 1, a hidden point.
        tables.AddMethodDebugInformation(document, tables.GetOrAddBlob(new byte[] { 0, 0, 0, 4, 7, 9, 1, 0, 0 }));
        var local = tables.AddLocalVariable(0, 0, tables.GetOrAddString("own"));
        tables.AddLocalScope(method, default, local, MetadataTokens.LocalConstantHandle(1), 0, 2);

        var image = new BlobBuilder();
        new ManagedPEBuilder(PEHeaderBuilder.CreateLibraryHeader(), new MetadataRootBuilder(tables), code)
            .Serialize(image);
        File.WriteAllBytes(path, image.ToArray());
    }
}
