// Configurations for a folder that has no launch.json.

import * as fs from "node:fs";
import * as path from "node:path";
import * as vscode from "vscode";

export const configurations: vscode.DebugConfigurationProvider = {
  async provideDebugConfigurations(folder) {
    const programs = await findPrograms(folder);
    return (programs.length ? programs : ["Program.exe"]).map(launching);
  },

  async resolveDebugConfiguration(folder, configuration) {
    if (configuration.request) return configuration;
    const programs = await findPrograms(folder);
    if (!programs.length) {
      throw new Error("No open folder has an .exe with symbols; build one with mcs -debug, or write a launch.json.");
    }
    const program =
      programs.length === 1
        ? programs[0]
        : await vscode.window.showQuickPick(programs, { placeHolder: "The program to debug" });
    // What VS Code passed may say noDebug.
    return program ? { ...configuration, ...launching(program) } : undefined;
  },
};

function launching(program: string): vscode.DebugConfiguration {
  return { name: path.basename(program), type: "mono", request: "launch", program: "${workspaceFolder}/" + program };
}

/** The programs that have symbols beside them, relative to the folder. */
async function findPrograms(folder: vscode.WorkspaceFolder | undefined): Promise<string[]> {
  if (!folder) return [];
  const everywhere = new vscode.RelativePattern(folder, "**/*.exe");
  const files = await vscode.workspace.findFiles(everywhere, "**/{obj,packages,node_modules,.git}/**");
  return files
    .map((file) => file.fsPath)
    .filter((file) => fs.existsSync(`${file}.mdb`) || fs.existsSync(file.replace(/exe$/, "pdb")))
    .map((file) => path.relative(folder.uri.fsPath, file))
    .sort();
}
