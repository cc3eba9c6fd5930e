// Node's own runner. With no argument it starts a process for each file; with a file it is that process, and its reporter.
const assert = require("assert");
const { spawnSync } = require("child_process");
const fs = require("fs");
const { pathToFileURL } = require("url");
const { order, tell, described, endedBefore, ENDED } = require("./events");
const mustFail = require("./must_fail");

function runFiles() {
  for (const file of order.files) {
    tell("begin", file);
    const before = fs.statSync(`${__dirname}/events.log`).size;
    spawnSync(process.execPath, [...order.nodeFlags, `--test-reporter=${__filename}`, __filename, file], { stdio: "inherit" });
    const { size } = fs.statSync(`${__dirname}/events.log`);
    const ending = Buffer.alloc(Math.min(size - before, 5000));
    const descriptor = fs.openSync(`${__dirname}/events.log`, "r");
    fs.readSync(descriptor, ending, 0, ending.length, size - ending.length);
    fs.closeSync(descriptor);
    if (!/^{"event":"done".*\n$/m.test(ending)) process.exit(1);
  }
  tell("end");
}

async function runFile(file) {
  // What the tests start must not inherit the reporter.
  process.execArgv = process.execArgv.filter((flag) => !flag.startsWith("--test-reporter"));
  process.argv.splice(1, 2, file);
  const { test, beforeEach } = require("node:test");
  const secret = process.env.FIXBENCH_MUST_FAIL;
  beforeEach((context) => {
    const titles = [context.fullName || context.name];
    if (endedBefore(file, titles)) throw new Error(ENDED);
    tell("start", file, { titles });
  });
  try {
    if (/\.c?ts$/.test(file) && require.extensions[".ts"] && order.nodeFlags.some((flag) => /^(-r|--require)/.test(flag))) require(file);
    else await import(pathToFileURL(file));
  } catch (error) {
    tell("broken", file, { text: await located(error, file) });
  }
  // Through the functions as they are now, since the code could have replaced one.
  const now = require("node:test");
  for (const define of new Set([test, now.test, now.it])) define(secret, () => mustFail(global.expect, assert));
}

// An ES module's syntax error names its file only where Node prints it.
async function located(error, file) {
  if (!(error instanceof SyntaxError) || /\n +at file:|^\/.*:\d+\n/.test(error.stack)) return described(error);
  return spawnSync(process.execPath, [...order.nodeFlags, file], { encoding: "utf8" }).stderr || described(error);
}

const file = process.argv[2];
module.exports = async function* (events) {
  const titles = [];
  for await (const { type, data } of events) {
    if (type === "test:start") titles.splice(data.nesting, Infinity, data.name);
    if (type !== "test:pass" && type !== "test:fail") continue;
    const { error, type: kind } = data.details || {};
    const status = data.skip || data.todo ? "skip" : type.slice(5);
    const text = error ? described(error.cause || error) : "";
    if (kind !== "suite") tell("result", file, { titles: [...titles.slice(0, data.nesting), data.name], status, text });
    else if (error && error.failureType === "testCodeFailure") tell("broken", file, { text });
  }
  tell("done", file);
};
if (require.main === module) file ? runFile(file) : runFiles();
