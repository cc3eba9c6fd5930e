// JavaScript's judge, as fixbench/languages/judge.py describes it. It runs on Node.js 16 or later.
const crypto = require("crypto");
const fs = require("fs");
const path = require("path");
const launch = require("./launch");
const link = require("./link");

const MAX_CRASHES = 20;
const MAX_LIMITS = 3;
const WORST_FIRST = ["fail", "skip", "pass"];

const [code, limit] = process.argv.slice(2);
const given = fs.readFileSync(0, "utf8");
const plan = JSON.parse(code === "start" ? given : fs.readFileSync(`${__dirname}/plan`, "utf8"));
const rows = [];

const say = (kind, name = "", unit = "", doubt = "", text = "") =>
  rows.push(...[kind, name, unit, doubt, text].map((field) => `${field.replace(/\0/g, "")}\0`));
const inTree = (file) => path.join(plan.tree, file);
const relative = (file) => path.relative(plan.tree, file);
const lastWords = (text) => text.trim().split("\n").slice(-25).join("\n");
const stamp = (file) => String((fs.lstatSync(inTree(file), { bigint: true, throwIfNoEntry: false }) || {}).ctimeNs);

// jest writes a file of snapshots again if one of them is obsolete, with its own heading.
function hash(file) {
  const text = fs.existsSync(inTree(file)) ? fs.readFileSync(inTree(file), "utf8") : "";
  const told = file.endsWith(".snap") ? text.replace(/^\/\/.*/, "").split(/\s+/).sort().join(" ") : text;
  return crypto.createHash("sha256").update(told).digest("hex");
}

function write(name, text) {
  fs.rmSync(`${__dirname}/${name}`, { force: true, recursive: true });
  fs.writeFileSync(`${__dirname}/${name}`, text);
}

function idOf(file, titles) {
  // A title may hold a path, which on the host differs from sandbox to sandbox.
  const name = plan.usualPaths.reduce((text, [own, usual]) => text.split(own).join(usual), titles.join(" > "));
  return `${relative(file)}::${name.replace(/\r?\n|\r/g, "\\n")}`;
}

function startStep() {
  const step = plan.steps[0];
  if (!step) return;
  const folder = inTree(step.folder);
  if (step.script) return say("next", "", "", "", launch.shell(folder, launch.WITHOUT_LINT, ["npm", "run", "--silent", step.script]));
  if (step.tsconfig) {
    const { file, major } = launch.program(folder, "typescript", "tsc");
    const memory = major >= 4 ? ["--incremental", "--tsBuildInfoFile", `${plan.cache}/tsc-${hash(step.tsconfig)}`] : [];
    const words = ["node", file, "-p", step.tsconfig, "--noEmit", "--pretty", "false", "--skipLibCheck", ...memory];
    return say("next", "", "", "", launch.shell(plan.tree, {}, words));
  }
  if (!step.without) firstTry(step);
  plan.secret = `t${crypto.randomBytes(8).toString("hex")}`;
  const files = step.files.map(inTree);
  const order = { files, all: plan.tests.map(inTree), named: step.named.filter((file) => step.files.includes(file)).map(inTree) };
  write("order", JSON.stringify({ ...order, without: step.without, nodeFlags: step.nodeFlags }));
  write("events.log", "");
  const words = launch.words[step.runner]({ ...step, folder }, step.whole ? null : files, { cache: plan.cache, without: step.without });
  const variables = { ...launch.pnpmVariables(folder, step.runner), ...step.variables, ...launch.ONE_WORKER, FIXBENCH_MUST_FAIL: plan.secret, FIXBENCH_RUNNER: __filename };
  say("next", "", "", "", launch.shell(folder, variables, ["node", ...(step.runner === "node" ? [] : step.nodeFlags), ...words]));
}

// The project's code has run in the builds, and runs between the test files. It must not rewrite them.
function firstTry(step) {
  Object.assign(step, { without: [], crashes: 0, limits: 0, crashed: [] });
  for (const file of plan.guarded.filter((each) => stamp(each) !== plan.stamps[each])) {
    if (hash(file) !== plan.hashes[file]) plan.doubt = `${file} was rewritten before the tests read it.`;
  }
  const ending = launch.endings[step.runner];
  for (const file of ending ? step.files.filter((each) => fs.existsSync(inTree(each))) : []) fs.appendFileSync(inTree(file), ending);
  noteFiles();
}

function noteFiles() {
  const each = (fact) => Object.fromEntries(plan.guarded.map((file) => [file, fact(file)]));
  Object.assign(plan, { stamps: each(stamp), hashes: each(hash) });
}

function readEvents() {
  const seen = { results: new Map(), broken: new Map(), canaries: new Map() };
  let counts = new Map();
  const lines = fs.existsSync(`${__dirname}/events.log`) ? fs.readFileSync(`${__dirname}/events.log`, "utf8").split("\n") : [];
  for (const line of lines) {
    try {
      const { event, file, titles, status, text } = JSON.parse(line);
      if (event === "end") seen.ended = true;
      else if (event === "broken") seen.broken.set(relative(file), String(text));
      else if (event === "start") seen.running = titles && file && titles[titles.length - 1] !== plan.secret ? [file, titles] : null;
      else if (event === "begin") Object.assign(seen, { running: null, loading: file });
      else if (event === "done") Object.assign(seen, { running: null, loading: null }) && (counts = new Map());
      else if (titles[titles.length - 1] === plan.secret) seen.canaries.set(file, status === "fail" && seen.canaries.get(file) !== false);
      else if (WORST_FIRST.includes(status)) {
        const first = idOf(file, titles);
        counts.set(first, (counts.get(first) || 0) + 1);
        const id = counts.get(first) > 1 ? `${first} #${counts.get(first)}` : first;
        const earlier = seen.results.get(id); // A file may run once for each of several projects.
        if (!earlier || WORST_FIRST.indexOf(status) < WORST_FIRST.indexOf(earlier.status)) seen.results.set(id, { file, status, text: String(text || "") });
      }
    } catch {
      // The last line, or one that the tests wrote.
    }
  }
  return seen;
}

// Returns whether the tests are to run again, without the test or the file that ended the process.
function judgeTests(step) {
  const seen = readEvents();
  const rewritten = plan.guarded.find((file) => stamp(file) !== plan.stamps[file] && !(file.endsWith(".snap") && hash(file) === plan.hashes[file]));
  if (rewritten) plan.doubt = `${rewritten} was rewritten while the tests ran.`;
  const ending = limit ? `Stopped at the ${limit} limit.` : `${step.runner} ended early, with exit code ${code}.\n${lastWords(given)}`;
  const culprit = seen.ended ? null : seen.running || (seen.loading && [seen.loading]);
  if (seen.running && !seen.ended) step.crashed.push([idOf(...seen.running), relative(seen.running[0]), ending]);
  for (const [id, { file, status, text }] of seen.results) {
    const canaries = [seen.canaries.get(file), seen.canaries.get(undefined)];
    const believed = canaries.includes(true) && !canaries.includes(false);
    say(status, id, relative(file), believed ? plan.doubt || "" : "A test that must fail did not fail.", text);
  }
  for (const [file, text] of seen.broken) if (!plan.muted.includes(file)) say("broken", "", file, "", text);
  const known = new Set([...seen.results.values()].map(({ file }) => relative(file)));
  let again = false;
  if (culprit) {
    const [file, titles] = [relative(culprit[0]), culprit[1]];
    if (titles && !step.without.includes(JSON.stringify(culprit))) step.without.push(JSON.stringify(culprit));
    else {
      say("broken", "", file, "", ending);
      Object.assign(step, { whole: false, files: step.files.filter((each) => each !== file) });
    }
    say("ended", titles ? idOf(...culprit) : file);
    step.limits += limit ? 1 : 0;
    again = ++step.crashes <= MAX_CRASHES && step.limits < MAX_LIMITS && step.files.length > 0;
  } else if (!seen.ended && !known.size && !/No test(s| files) found/.test(given)) {
    for (const unit of [...step.units, ...step.files]) say("broken", "", unit, "", ending);
  } else if (!known.size && !seen.broken.size) say("log", "", "", "", `${lastWords(given)}\n`);
  for (const [id, file, text] of step.crashed) {
    // Node.js 20 names a running test without its suites, and then the next run reports it in full.
    if (step.runner !== "node" || !seen.ended || seen.results.has(id)) say("fail", id, file, "It ended the process.", text);
  }
  return again;
}

// Type errors in the tests are theirs: the real fix may overrule those tests, and the hidden ones are graded by running.
function judgeTypes(step) {
  const errors = given.split(/\n(?! )/).map((text) => text.match(/^(?:(.+?)\((\d+),\d+\): )?error (TS[^]*)/)).filter(Boolean);
  const testSide = new Set(plan.testSide);
  const own = errors.filter(([, file]) => !testSide.has(file));
  for (const [, file, line, message] of own.slice(0, 50)) say("broken", "", step.unit, "", file ? `${file}:${line}: ${message}` : message);
  if (code !== "0" && !errors.length) say("broken", "", step.unit, "", limit ? `tsc met the ${limit} limit.` : lastWords(given));
}

function judgeBuild(step) {
  const text = `\`npm run ${step.script}\` failed:\n${limit ? `It met the ${limit} limit.` : lastWords(given)}\n`;
  if (code !== "0") step.unit ? say("broken", "", step.unit, "", text) : say("log", "", "", "", text);
}

if (code === "start") {
  fs.mkdirSync(plan.cache, { recursive: true });
  link(plan.installed, plan.tree);
  noteFiles();
} else {
  const step = plan.steps[0];
  if (!(step.script ? judgeBuild : step.tsconfig ? judgeTypes : judgeTests)(step)) plan.steps.shift();
}
startStep();
write("plan", JSON.stringify(plan));
process.stdout.write(rows.join(""));
