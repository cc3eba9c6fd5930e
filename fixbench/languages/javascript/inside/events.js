// What the reporters tell the judge. Each line is written at once, so that a crash loses nothing.
// begin FILE, start FILE TITLES, result FILE TITLES STATUS TEXT, broken FILE TEXT, done FILE, end
const fs = require("fs");

const { writeSync } = fs;
const { stringify } = JSON;
const descriptor = fs.openSync(`${__dirname}/events.log`, "a");

exports.order = JSON.parse(fs.readFileSync(`${__dirname}/order`, "utf8"));
exports.tell = (event, file, facts) => writeSync(descriptor, `${stringify({ event, file, ...facts })}\n`);
exports.ENDED = "It ended the process.";
exports.endedBefore = (file, titles) => exports.order.without.includes(stringify([file, titles]));
exports.described = (error) => {
  const stack = String((error && (error.stack || error.message)) || error);
  const message = error && error.message && !stack.includes(error.message) ? `${error.message}\n` : "";
  return message + stack;
};
