// Loaded by mocha before the tests. One file that does not load stops no other, and the test that must fail runs last.
const assert = require("assert");
const path = require("path");
const { order, tell, described, endedBefore, ENDED } = require("./events");
const mustFail = require("./must_fail");

const loaded = require(require.resolve("mocha", { paths: [process.cwd()] }));
const Mocha = loaded.default || loaded;
const exit = process.exit.bind(process);
const secret = process.env.FIXBENCH_MUST_FAIL;

// Through the functions that the file had, since the code could have replaced one.
function addMustFail() {
  const [suite, test] = [global.describe || global.suite, global.it || global.test];
  if (suite && test) suite("fixbench", () => void test(secret, () => assert.fail()));
}

function chosen(mocha) {
  const own = mocha.files.map((file) => path.resolve(file));
  // A file without tests, such as one given to --file, prepares the others.
  const kept = own.filter((file) => order.files.includes(file) || !order.all.includes(file));
  return [...new Set([...kept, ...order.named])];
}

// In mocha 1, a test may not know its file.
let beingLoaded;
const addTest = Mocha.Suite.prototype.addTest;
Mocha.Suite.prototype.addTest = function (test) {
  test.file = test.file || beingLoaded;
  return addTest.call(this, test);
};

for (const name of ["loadFiles", "loadFilesAsync"]) {
  const load = Mocha.prototype[name];
  if (!load) continue;
  Mocha.prototype[name] = function (...given) {
    const files = chosen(this);
    const broken = (file) => (error) => tell("broken", file, { text: described(error) });
    const loadOne = (file) => {
      tell("begin", file);
      this.files = [file];
      beingLoaded = file;
      try {
        const loading = load.apply(this, given);
        return loading ? loading.then(addMustFail, broken(file)) : addMustFail();
      } catch (error) {
        broken(file)(error);
      }
    };
    const finish = () => {
      this.files = files;
      beingLoaded = undefined;
      tell("begin");
    };
    if (name === "loadFiles") return finish(files.forEach(loadOne));
    return files.reduce((before, file) => before.then(() => loadOne(file)), Promise.resolve()).then(finish);
  };
}
Mocha.prototype.parallelMode = function () {
  return this;
};

const titlesOf = (each) => (each.parent ? [...titlesOf(each.parent), each.title] : []);
const testsIn = (suite) => [...suite.tests, ...suite.suites.flatMap(testsIn)];

function calm(suite) {
  suite.bail(false);
  suite.suites.forEach(calm);
}

const run = Mocha.Runner.prototype.run;
Mocha.Runner.prototype.run = function (...given) {
  Mocha.Runner.prototype.run = run; // The project's tests may use mocha themselves.
  const tests = testsIn(this.suite);
  const results = new Map();
  const note = (test, status, error) => {
    if (test.parent && (!results.has(test) || status === "fail")) results.set(test, { status, text: error ? described(error) : "" });
  };
  for (const test of tests.filter((each) => endedBefore(each.file, titlesOf(each)))) {
    Object.assign(test, { fn: () => assert.fail(ENDED), async: 0, sync: true });
  }
  const last = new Mocha.Test(secret, () => {
    const chai = Object.keys(require.cache).find((file) => /node_modules\/chai\/index\.js$/.test(file));
    mustFail(chai ? require(chai).expect : global.expect, assert);
  });
  Mocha.Suite.create(this.suite, "fixbench").addTest(last);
  calm(this.suite);
  this.on("test", (test) => tell("start", test.file, { titles: titlesOf(test) }));
  this.on("pass", (test) => note(test, "pass"));
  this.on("pending", (test) => note(test, "skip"));
  this.on("fail", (test, error) => {
    const left = test.type === "hook" ? testsIn(test.parent).filter((each) => !results.has(each) && each !== last) : [test];
    left.forEach((each) => note(each, "fail", error));
  });
  this.on("end", () => {
    // After an uncaught error mocha may give up, which is a crash of the test that was running.
    if (this._abort) exit(1);
    for (const test of [...tests, last]) {
      if (results.has(test)) tell("result", test === last ? undefined : test.file, { titles: titlesOf(test), ...results.get(test) });
    }
    tell("end");
    exit(0);
  });
  this.on("retry", (test, error) => note(test.retriedTest ? test.retriedTest() || test : test, "fail", error));
  return run.apply(this, given);
};
