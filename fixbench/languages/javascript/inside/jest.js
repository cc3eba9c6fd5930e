// jest's reporter.
const { tell } = require("./events");

const STATUS = { passed: "pass", failed: "fail" };

module.exports = class {
  onTestStart(test) {
    tell("begin", test.path);
  }

  onTestCaseStart(test, { ancestorTitles, title }) {
    tell("start", test.path, { titles: [...ancestorTitles, title] });
  }

  onTestCaseResult(test) {
    tell("start", test.path);
  }

  onTestResult(test, { testResults, testExecError, failureMessage }) {
    for (const { ancestorTitles, title, status, failureMessages } of testResults) {
      const text = (failureMessages || []).join("\n");
      tell("result", test.path, { titles: [...ancestorTitles, title], status: STATUS[status] || "skip", text });
    }
    if (testExecError) tell("broken", test.path, { text: failureMessage || testExecError.message });
    tell("done", test.path);
  }

  onRunComplete() {
    tell("end");
  }

  getLastError() {}
};
