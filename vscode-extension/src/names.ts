// Which words of a source file may be given the values of the stopped frame's variables.
// Blocks are told by indentation, which all five languages share. What is in doubt is left out.

export interface Name {
  name: string;
  line: number;
  column: number;
}

const NOT_CODE = /\/\/.*|\/\*[^]*?\*\/|"""[^]*?"""|@\$?"(?:""|[^"])*"|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|^[ \t]*#.*/gm;
const NOT_CODE_IN: Record<string, RegExp> = {
  vb: /"[^"]*"|'.*/g,
  fsharp: new RegExp(String.raw`\(\*(?!\))[^]*?\*\)|${NOT_CODE.source}`, "gm"),
};
const CONTROL = /^[\s}]*(if|else|elseif|elif|for|foreach|while|do|switch|select|match|case|default|try|catch|finally|using|lock|synclock|fixed|with)\b/i;
const TYPE = /\b(class|struct|structure|record|interface|module|namespace|type)\s+[\p{L}_][^(]*$/iu;
const LAMBDA = /=>|\b(delegate|fun|Function|Sub)\b/;
// Not a member of something else, a call or an argument's label.
const VARIABLE = /(?<![\p{L}\d_]|(?:\.|->|::)\s*)[\p{L}_][\p{L}\d_]*(?![\p{L}\d_]|\s*\(|:)/gu;

/** The names on the stopped line (counted from 0), and on the lines of its function that lead to it. */
export function namesInView(text: string, stopped: number, language: string): Name[] {
  const code = text.replace(NOT_CODE_IN[language] ?? NOT_CODE, (found) => found.replace(/[^\r\n]/g, " "));
  const lines = code.split(/\r?\n/);
  if (stopped >= lines.length) return [];
  // F# lets a later binding hide an earlier one of the same name.
  const earlier = language === "fsharp" ? [] : leadingTo(lines, stopped);
  return [stopped, ...earlier].flatMap((line) =>
    [...lines[line].matchAll(VARIABLE)].map((found) => ({ name: found[0], line, column: found.index })),
  );
}

/** Skips blocks that have ended and lambdas, whose variables may share names with the frame's. */
function leadingTo(lines: string[], stopped: number): number[] {
  if (LAMBDA.test(lines[stopped])) return [];
  const found = [];
  let depth = lines[stopped].search(/\S/) + (/^\s*([{}]|End\b)/.test(lines[stopped]) ? 1 : 0);
  for (let line = stopped - 1; line >= 0; line--) {
    const text = lines[line];
    const indent = text.search(/\S/);
    if (!/\w/.test(text) || indent > depth) continue;
    if (indent === depth) {
      if (!CONTROL.test(text) && !LAMBDA.test(text) && !text.includes("{")) found.push(line);
    } else if (CONTROL.test(text)) {
      found.push(line);
      depth = indent;
    } else {
      // Directly inside a type, the lines above were other members.
      return TYPE.test(text) ? [] : [...found, line];
    }
  }
  return [];
}
