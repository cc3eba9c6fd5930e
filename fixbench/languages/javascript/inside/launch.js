// The command that starts each runner, and the test that must fail for those that give each file a world of its own.
const fs = require("fs");
const path = require("path");
const mustFail = require("./must_fail");

const quoted = (word) => `'${word.replace(/'/g, "'\\''")}'`;
exports.shell = (folder, variables, words) =>
  `cd ${quoted(folder)} && exec env ${[...Object.entries(variables).map((pair) => pair.join("=")), ...words].map(quoted).join(" ")}`;

// The program of an installed package, found as Node would find it from that folder.
function program(folder, name, command = name) {
  for (let at = folder; at !== "/"; at = path.dirname(at)) {
    const place = `${at}/node_modules/${name}`;
    if (!fs.existsSync(`${place}/package.json`)) continue;
    const { bin, version } = JSON.parse(fs.readFileSync(`${place}/package.json`, "utf8"));
    return { file: fs.realpathSync(path.join(place, typeof bin === "string" ? bin : bin[command])), major: parseInt(version) };
  }
  return { file: `${folder}/node_modules/${name}`, major: 0 };
}
exports.program = program;

// What pnpm's own command for a runner sets. Without it, the runner and its plug-ins miss the packages that were hoisted.
exports.pnpmVariables = (folder, name) => {
  const [, store, own] = program(folder, name).file.match(/^(.*\/\.pnpm)\/([^/]+)\//) || [];
  return store ? { NODE_PATH: [`${store}/${own}/node_modules`, `${store}/node_modules`, process.env.NODE_PATH].filter(Boolean).join(":") } : {};
};

const escaped = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");

// `files` is null for all that the project's own settings choose.
exports.words = {
  jest(suite, files, { cache, without }) {
    const skipped = without.map((each) => escaped(JSON.parse(each)[1].join(" ")));
    return [
      program(suite.folder, "jest").file, ...suite.flags, `--reporters=${__dirname}/jest.js`, `--cacheDirectory=${cache}/jest`,
      ...(skipped.length ? [`--testNamePattern=^(?!(${skipped.join("|")})$)`] : []),
      "--ci", "--runInBand", "--no-coverage", "--no-bail", "--no-watchman", "--forceExit",
      ...(files ? files.map((file) => `^${escaped(file)}$`) : []),
    ];
  },
  vitest(suite, files) {
    const { file, major } = program(suite.folder, "vitest");
    return [
      file, "run", ...(files || []).map((each) => path.relative(suite.folder, each)), ...suite.flags,
      `--reporter=${__dirname}/vitest.mjs`, ...(major ? ["--bail=0"] : []), "--no-coverage",
    ];
  },
  mocha: (suite) => [program(suite.folder, "mocha").file, "--require", `${__dirname}/mocha.js`, ...suite.flags, ...suite.patterns, "--reporter", "dot"],
  node: () => [`${__dirname}/node.js`],
};

// A right fix must not fail on style. To bash, a function comes before any program of its name.
const LINTERS = ["eslint", "tslint", "prettier", "standard", "xo", "biome", "oxlint", "oxfmt", "stylelint", "jshint", "size-limit", "publint"];
exports.WITHOUT_LINT = Object.fromEntries([["npm_config_script_shell", "bash"], ...LINTERS.map((name) => [`BASH_FUNC_${name}%%`, "() { :; }"])]);

// One worker, since a sandbox is counted as one core.
exports.ONE_WORKER = Object.fromEntries(["THREADS", "FORKS", "WORKERS"].flatMap((kind) => ["MIN", "MAX"].map((end) => [`VITEST_${end}_${kind}`, "1"])));

// It takes its name from a variable, so that the text is the same in each run and the runner's cache still fits.
const probes = `(${String(mustFail).replace(/\n\s*/g, " ")})`;
const NAME = "process.env.FIXBENCH_MUST_FAIL";
const line = (text) => `\n// @ts-ignore\n${text}\n`;
// Through each function with which the tests may have been defined, since the code could have replaced one.
const throughGlobals = (others, body) =>
  `[${others}globalThis.it, globalThis.test].forEach(function (define) { if (typeof define === "function") define(${NAME}, function () { ${body}; }); });`;
exports.endings = {
  jest: line(`;${throughGlobals('typeof it === "function" && it, ', `${probes}(expect, typeof require === "function" && require("assert"))`)}`),
  vitest:
    line('import { test as fixbenchTest, expect as fixbenchExpect } from "vitest"; import fixbenchAssert from "node:assert";') +
    line(throughGlobals("fixbenchTest, ", `${probes}(typeof expect === "function" ? expect : fixbenchExpect, fixbenchAssert)`)),
};
