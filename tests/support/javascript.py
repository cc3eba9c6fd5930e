"""Small JavaScript and TypeScript projects, each with one fix."""

import json

BUGGY, FIXED = "Math.floor(cents / people)", "Math.ceil(cents / people)"


def manifest(test, **fields):
    return json.dumps({"name": "bill", "version": "1.0.0", "scripts": {"test": test}} | fields)


def _project(files, source, test, header, equal):
    """The two commits, with the source at `source` and the tests at `test`."""

    def case(title, call, wanted):
        return f"  it({title!r}, () => {{ {equal.format(call, wanted)}; }});\n"

    old = case("divides", "share(4, 2)", 2) + case("divides", "share(6, 2)", 3)
    before, after = (
        f'{header}\ndescribe("share", () => {{\n{cases}}});\n'
        for cases in (old, old + case("loses no cent", "share(5, 2)", 3))
    )
    return files | {test: before}, {source: files[source].replace(BUGGY, FIXED), test: after}


COMMON = f"exports.share = function (cents, people) {{\n  return {BUGGY};\n}};\n"
MODULE = f"export function share(cents, people) {{\n  return {BUGGY};\n}}\n"
TYPED = MODULE.replace("cents, people", "cents: number, people: number")
ASSERT, EXPECT = "assert.strictEqual({}, {})", "expect({}).toBe({})"
NODE_TEST = 'import assert from "node:assert";\nimport { describe, it } from "node:test";\n'
PROJECTS = {
    "node": _project(
        {"package.json": manifest("eslint . && node --test", type="module"), "share.js": MODULE},
        "share.js",
        "test/share.js",
        NODE_TEST + 'import { share } from "../share.js";',
        ASSERT,
    ),
    "jest": _project(
        {"package.json": manifest("jest --bail --coverage", devDependencies={"jest": "29.7.0"}), "share.js": COMMON},
        "share.js",
        "share.test.js",
        'const { share } = require("./share");\nit("is a function", () => expect(typeof share).toMatchSnapshot());',
        EXPECT,
    ),
    "vitest": _project(
        {
            "package.json": manifest("vitest", type="module", devDependencies={"vitest": "^3", "typescript": "^5"}),
            "tsconfig.json": '{"compilerOptions": {"strict": true, "lib": ["es5"], "types": []}, "include": ["src"]}',
            "src/share.ts": TYPED,
        },
        "src/share.ts",
        "test/share.test.ts",
        'import { describe, expect, it } from "vitest";\nimport { share } from "../src/share";',
        EXPECT,
    ),
    # The tests import what a build writes.
    "mocha": _project(
        {
            "package.json": manifest(
                "",
                scripts={
                    "prebuild": "eslint src",
                    "build": "cp -R src lib",
                    "unit": "nyc mocha --bail -R spec specs",
                    "test": "npm run unit",
                },
                main="lib/share.js",
                devDependencies={"mocha": "^10"},
            ),
            ".gitignore": "/lib\n",
            "src/share.js": COMMON,
        },
        "src/share.js",
        "specs/share.js",
        'const assert = require("assert");\nconst { share } = require("..");',
        ASSERT,
    ),
}
PROJECTS["jest"][0]["__snapshots__/share.test.js.snap"] = (
    '// Jest Snapshot v1, https://goo.gl/fbAQLP\n\nexports[`is a function 1`] = `"function"`;\n\nexports[`obsolete 1`] = `1`;\n'
)
