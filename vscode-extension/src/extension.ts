// Connects VS Code to mono-dap. All of the debugging is the adapter's.

import * as vscode from "vscode";
import { findAdapter } from "./adapter";
import { configurations } from "./configurations";
import { namesInView } from "./names";
import { pickProcess } from "./processes";

export function activate(context: vscode.ExtensionContext): void {
  warnOfRivals(context.extension);
  context.subscriptions.push(
    vscode.commands.registerCommand("monoDap.pickProcess", pickProcess),
    vscode.debug.registerDebugConfigurationProvider("mono", configurations),
    vscode.debug.registerDebugAdapterDescriptorFactory("mono", {
      createDebugAdapterDescriptor: async (session) =>
        new vscode.DebugAdapterExecutable(await findAdapter(context, session.workspaceFolder)),
    }),
    showInlineValues(context.extension),
  );
}

function warnOfRivals(ours: vscode.Extension<unknown>): void {
  for (const { id, packageJSON } of vscode.extensions.all) {
    const debuggers: { type?: string }[] = packageJSON.contributes?.debuggers ?? [];
    if (id !== ours.id && debuggers.some(({ type }) => type === "mono")) {
      void vscode.window.showWarningMessage(
        `The extension ${id} also claims the debug type "mono"; disable it to be sure that mono-dap runs.`,
      );
    }
  }
}

/** A provider turns off VS Code's own inline values for every debugger, so ours exists only in our sessions. */
function showInlineValues(ours: vscode.Extension<unknown>): vscode.Disposable {
  const languages: vscode.DocumentFilter[] = ours.packageJSON.contributes.breakpoints;
  let provider: vscode.Disposable | undefined;
  const listener = vscode.debug.onDidChangeActiveDebugSession((session) => {
    provider?.dispose();
    if (session?.type === "mono") {
      provider = vscode.languages.registerInlineValuesProvider(languages, { provideInlineValues });
    }
  });
  return new vscode.Disposable(() => vscode.Disposable.from(listener, ...(provider ? [provider] : [])).dispose());
}

/** Names are looked up among the frame's variables, never evaluated, so showing them runs no code. */
function provideInlineValues(
  document: vscode.TextDocument,
  _viewPort: vscode.Range,
  { stoppedLocation }: vscode.InlineValueContext,
): vscode.InlineValue[] {
  const { languageId } = document;
  return namesInView(document.getText(), stoppedLocation.start.line, languageId).map(({ name, line, column }) => {
    const range = new vscode.Range(line, column, line, column + name.length);
    return new vscode.InlineValueVariableLookup(range, name, languageId !== "vb");
  });
}
