import pytest

from fixbench.edits import Refused, apply_reply, fenced, instructions, whole_files, write_reply
from fixbench.edits.single import apply_fragment
from tests.support.edits import javascript

TS = """\
#!/usr/bin/env node
import fs, { stat } from 'fs';
import type { Shape } from './shape';
import {
  round,
  floor, // é
} from './math';

const LIMIT = 10; // items
const { low, high } = bounds();

export type Size = number;
export const Size = 1;

/** Grows. */
export function grow(x: number): number;
export function grow(x: string): string;
export function grow(x: any) {
  const factor = 2;
  function twice(y) {
    return y + y;
  }
  return twice(x) * factor;
}

@sealed
export default class Box<T extends Array<T>> extends Base {
  count = 0;
  #secret = 1;

  static area() {
    return 0;
  }

  // Square units.
  @cached
  area() {
    return 1;
  }

  get size() {
    return 2;
  }

  set size(to) {}

  open() {
    return 'box';
  }
}

class Disc {
  area() {
    return 3;
  }

  roll() {
    return 'away';
  }
}

class Empty {}

export namespace Disc {
  export const RADIUS = 4;
  export function spin() {}
}

const door = {
  open() {
    return 'door';
  },
  shut() {
    return true;
  },
};

export { LIMIT, door };
export * from './more';
"""
CJS = """\
'use strict'

var path = require('path')
const { join, sep } = require('./paths')

var app = exports = module.exports = {}

app.set = app.put = function () {
  return 1
}

;['get', 'post'].forEach(function (verb) {
  app[verb] = route(verb)
})

define(app, 'host', function () {
  return 'a'
})

define(app, 'port', function () {
  return 80
})

View.prototype.render = function () {}

exports.page = () => <p>it's {app}</p>

if (debug) {
  log(app)
}
"""
# A fragment, and the one replacement in the file that it must amount to.
TS_EDITS = {
    "a value": ("const LIMIT = 9;", "10; // items", "9;"),
    "a destructuring": ("const { low, high, mid } = bounds();", "high }", "high, mid }"),
    "a type spares the value of its name": ("export interface Size {}", "type Size = number;", "interface Size {}"),
    "overloads are a set": (
        "// delete: grow@overload\n/** Grows. */\nexport function grow(x: 1): 1;", "number): number;\nexport function grow(x: string): string;", "1): 1;",
    ),
    "a method spares the static one": ("class Box {\n  area() { return 5; }\n}", "@cached\n  area() {\n    return 1;\n  }", "area() { return 5; }"),
    "a setter spares the getter": ("export class Box {\n  set size(n) {}\n}", "size(to)", "size(n)"),
    "a private field is no comment": ("class Box {\n  #secret = 2;\n  #delete: Size;\n}", "secret = 1;", "secret = 2;\n  #delete: Size;"),
    "a new base": ("class Box extends Crate {}", "extends Base", "extends Crate"),
    "type parameters keep the base": ("class Box<T> {}", "T extends Array<T>", "T"),
    "a new method": ("class Disc {\n  // ...\n  ...\n  stop() {}\n}", "'away';\n  }\n", "'away';\n  }\n\n  stop() {}\n"),
    "the first member": ("class Empty { fill() {} }", "Empty {}", "Empty {\n  fill() {}\n}"),
    "a bare method": ("roll(far) {\n  return `a\nb`;\n}", "roll() {\n    return 'away'", "roll(far) {\n    return `a\nb`"),
    "a namespace merges": ("namespace Disc {\n  export const RADIUS = 5;\n}", "RADIUS = 4", "RADIUS = 5"),
    "an inner function stays inside": ("function twice(y) {\n  return 2 * y;\n}", "y + y", "2 * y"),
    "a method of an object": ("shut() {\n  return false;\n},", "true", "false"),
    "a new value goes above its first use": ("const { low, high } = bounds(N);\nconst N = 1;", "const { low, high } = bounds()", "const N = 1;\nconst { low, high } = bounds(N)"),
    "a cast": ("const LIMIT = <Size>9;", "10; // items", "<Size>9;"),
    "a list of exports": ("export { LIMIT, door, low };", "door };", "door, low };"),
    "a shorter list": ("// delete: export door\nexport { LIMIT };", "LIMIT, door", "LIMIT"),
    "an import joins its list": ('import { open } from "fs"', "stat }", "stat, open }"),
    "an import joins a tall list": ("import { ceil } from './math';", "  floor,", "  ceil,\n  floor,"),
    "a type import joins its own": ("import type { Line } from './shape';", "Shape }", "Shape, Line }"),
    "an import displaces one of its name": ("import { Shape } from './shape';", "type { Shape", "{ Shape"),
    "a new module": ("import * as os from 'os';", "math';\n", "math';\nimport * as os from 'os';\n"),
    "a default import is deleted": ("// delete: import fs", "fs, {", "{"),
    "a named import is deleted": ("// delete: import { stat } from 'fs'", ", { stat }", ""),
    "a module is deleted": ("// delete: import './shape'", "import type { Shape } from './shape';\n", ""),
    "a value is deleted without its type": ("// delete: Size", "export const Size = 1;\n", ""),
    "a type is deleted": ("// delete: type Size", "export type Size = number;\n", ""),
    "a static member is deleted": ("class Box {\n  // delete: static area\n}", "  static area() {\n    return 0;\n  }\n\n", ""),
    "a private member is deleted": ("// delete: Box.#secret", "  #secret = 1;\n", ""),
    "a pragma goes below the shebang": ("// @ts-nocheck\nexport const Size = 1;", "node\n", "node\n// @ts-nocheck\n"),
}  # fmt: skip
CJS_EDITS = {
    "a prototype's method": ("View.prototype.render = function (to) {}", "() {}", "(to) {}"),
    "an export by either name": ("module.exports.page = () => <br />", "exports.page = () => <p>it's {app}</p>", "module.exports.page = () => <br />"),
    "a guarding semicolon stays": ("app.set = app.put = noop", "function () {\n  return 1\n}", "noop"),
    "a call is named by its string": ('define(app, "port", 8)', "'port', function () {\n  return 80\n})", '"port", 8)'),
    "a condition": ("if (debug) log()", "{\n  log(app)\n}", "log()"),
    "a require joins its list": ("const { base } = require('./paths')", "sep }", "sep, base }"),
    "a require is displaced in place": ("var path = require('node:path')", "'path'", "'node:path'"),
    "a require is deleted": ("// delete: import sep", ", sep", ""),
    "a directive is not repeated": ("'use strict';\nvar os = require('os')", "paths')\n", "paths')\nvar os = require('os')\n"),
    "a statement is deleted": ("// delete: if (debug)", "\nif (debug) {\n  log(app)\n}\n", ""),
}  # fmt: skip
REFUSALS = {
    "a method of two classes": (TS, "area() {\n  return 9;\n}", "`class Box {` or `class Disc {`"),
    "a method of a class and an object": (TS, "open() {\n  return 9;\n}", "class and an object"),
    "a new method without its class": (TS, "stop() {\n  return 9;\n}", "inside its class"),
    "a member without its namespace": (TS, "export const RADIUS = 5;", "namespace Disc"),
    "a local": (TS, "const factor = 3;", "export function grow"),
    "an inner function with a new signature": (TS, "function twice(y, z) {}", "export function grow"),
    "a bare field": (TS, "count = 1;", "class Box {\n  count = 0;\n}"),
    "a line of a body": (TS, "return 7;", "outside any declaration"),
    "one of two overloads": (TS, "export function grow(x: 1): 1;", "Send all of them"),
    "a lost export": (TS, "const Size = 2;", "with its `export`"),
    "a lost name": (TS, "export { LIMIT, low };", "delete: export door"),
    "a part of an object": (TS, "// delete: door.shut", "part of `door`"),
    "an excerpt of an object": (TS, "const door = {\n  lock: 1,\n};", "drop most of `door`"),
    "a class for a function": ("function View() {}\n", "class View {\n  render() {}\n}", "not a class"),
    "a method written as a function": (TS, "function roll() {\n  return 1;\n}", "outside any declaration"),
    "a changed line of a body": ("let n = 0\nfunction f() {\n  n = 1\n}\n", "n = 2", "outside any declaration"),
    "an import of what is declared": (TS, "import { LIMIT } from './limits';", "both imported and declared"),
    "an elision": (TS, "class Disc {\n  roll() {\n    // ... rest unchanged\n  }\n}", "real code"),
    "an open brace": (TS, "function f() {\n  if (x) {\n}", "cannot be read"),
    "half of a chain": (CJS, "app.set = function () {}", "drop `app.put`"),
    "a changed beginning": (CJS, "if (verbose) {\n  log(app)\n}", "delete: if (debug)"),
    "a statement that would run on": ("var a = 1;\n(function () {})();\n", "var a = b", "semicolon"),
    "an import that would run on": ("var a = require('a');\n[1].map(a);\n", "var b = require('b')", "semicolon"),
}  # fmt: skip


@pytest.mark.parametrize(
    ("source", "fragment", "old", "new"),
    [pytest.param(text, *edit, id=name) for text, edits in ((TS, TS_EDITS), (CJS, CJS_EDITS)) for name, edit in edits.items()],
)  # fmt: skip
def test_an_edit_changes_only_what_it_names(source, fragment, old, new):
    assert source.count(old) == 1
    assert javascript(fragment, source) == source.replace(old, new)


@pytest.mark.parametrize(("source", "fragment", "said"), REFUSALS.values(), ids=REFUSALS)
def test_a_doubtful_edit_is_refused_with_what_to_send(source, fragment, said):
    with pytest.raises(Refused) as caught:
        javascript(fragment, source)
    assert said in caught.value.message


@pytest.mark.parametrize("source", [TS, CJS])
def test_a_file_applied_to_itself_is_unchanged(source):
    assert javascript(source, source) == source


def test_an_import_beside_a_bare_method_is_not_lost():
    result = javascript("import os from 'os';\n\nroll() {\n  return os.EOL;\n}", TS)
    assert result == TS.replace("math';\n", "math';\nimport os from 'os';\n").replace("'away'", "os.EOL")


def test_a_new_name_that_the_reply_uses_is_no_local():
    result = javascript("const factor = 3;\nexport const Size = factor;", TS)
    assert result == TS.replace("export const Size = 1", "\nconst factor = 3;\nexport const Size = factor")


def test_typescript_that_the_grammar_lacks_is_read():
    source = "export type * from 'a'\ninterface F {\n  (): A\n  // Or.\n  <T>(x: T): T\n}\n"
    assert javascript("export * from 'a'", source) == f"{source}\nexport * from 'a'\n"


def test_an_assigned_class_merges_too():
    source = "module.exports = class A extends B {\n  a() {}\n};\n"
    assert javascript("class A {\n  b() {}\n}", source) == source.replace("a() {}\n", "a() {}\n\n  b() {}\n")


def test_a_new_export_goes_below_the_object_that_holds_it():
    result = javascript("exports.b = 2\nfunction a(x) {}", "function a() {}\n\nmodule.exports = a\n")
    assert result.endswith("module.exports = a\nexports.b = 2\n")


def test_a_directive_goes_first_and_a_declaration_displaces_an_import():
    result = javascript("'use strict'\nconst a = 1", "#!/bin/node\nimport a from 'a'\nuse(a)\n")
    assert result.split() == ["#!/bin/node", "'use", "strict'", "const", "a", "=", "1", "use(a)"]


@pytest.mark.parametrize(
    "reply",
    [
        "```typescript\nfunction b() {\n  f(2);\n}\n```",
        "**ui/b.tsx**\n```\nfunction b() {\n  f(2);\n}\n```",
        "```tsx:ui/b.tsx\nfunction b() {\n  f(2);\n}\n```",
        "Here it is.\n\nfunction b() {\n  f(2);\n}\nconst c = 1;",
    ],
)
def test_a_block_finds_its_file(reply):
    files = {"a.mjs": b"function a() {}\n", "ui/b.tsx": b"function b() {\r\n  f(1);\r\n}\r\nconst c = 1;\r\n"}
    changes = apply_reply(reply, "declaration", files, list(files), "javascript").changes
    assert changes == {"ui/b.tsx": files["ui/b.tsx"].replace(b"f(1)", b"f(2)")}


def test_files_are_shown_as_javascript_only_in_its_own_tasks():
    assert fenced("a.d.mts", "", language="javascript") == "```ts\n// file: a.d.mts\n```"
    assert fenced("a.js", "", language="go") == "```js\n# file: a.js\n```"
    assert "// file: path/to/name.js" in instructions("search-replace", "javascript")


def test_a_fragment_applies_outside_any_task():
    before = b"declare module 'a' {\n  function f(): void;\n  const b: 1;\n}\n"
    assert apply_fragment("a.d.ts", before, "declare module 'a' {\n  const b: 2;\n}") == before.replace(b"1", b"2")


@pytest.mark.parametrize(
    ("source", "old", "new"),
    [(TS, *edit[1:]) for edit in TS_EDITS.values()] + [(CJS, *edit[1:]) for edit in CJS_EDITS.values()],
)
def test_gold_writes_each_edit_as_declarations(source, old, new):
    before, after = ({"a.ts": text.encode()} for text in (source, source.replace(old, new)))
    assert not whole_files(write_reply(before, after, "declaration", "javascript"))
