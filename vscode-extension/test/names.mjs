// Which names get inline values. The stopped line of each example ends in "<<".

import assert from "node:assert/strict";
import { namesInView } from "../out/names.js";

function check(language, text, expected) {
  const stopped = text.split("\n").findIndex((line) => line.endsWith("<<"));
  for (const source of [text, text.replaceAll("\n", "\r\n")]) {
    const found = namesInView(source, stopped, language).filter(({ name }) => name === "x");
    assert.deepEqual(found.map(({ line }) => line).sort((a, b) => a - b), expected, text);
  }
}

check("csharp", `class A {
  void Other(int x) { }
  void F(int x)
  {
    Use(other.x, "x", 'x', x: 1); // x
    /*
    x */
    list.Any(x => x > 0);
    if (x > 0)
    {
      Use(x); <<
      Use(x);`, [2, 8, 10]);
check("c", `void f(void) {
  for (int x = 0; x < 3; x++)
    use(x);
  p->x = 1;
  for (int x = 0; ; ) {
    use(x); <<`, [4, 5]);
check("csharp", `class A {
  int x;
  int F(int x) { return x; } <<`, [2, 2]);
check("csharp", `class A {
  int x;
  void F(int x)
  { <<`, [2]);
check("vb", `Module M
  Sub F(x As Integer)
    Use("x") ' x
    Use(x) <<`, [1, 3]);
check("fsharp", `let f x =
  let x = 2
  use (* x *) x <<`, [2]);
