// The data that payload.py wrote. It enters the page only as text nodes: no string is ever parsed as HTML.
// The files of this folder are joined into one script, in the order that frame.py gives.

const byId = (id) => document.getElementById(id);
const { runs, leaders, pairs, outcomes, tasks } = JSON.parse(byId("index").textContent);
const runAt = (label) => runs.findIndex((run) => run.label === label);
const figure = (number) => number.toLocaleString("en");

async function unpack(place) {
  if (!place) return null;
  const bytes = Uint8Array.from(atob(byId(`chunk-${place[0]}`).textContent), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return (await new Response(stream).json())[place[1]];
}

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

function badge(run) {
  return runs.length > 1 && element("span", { className: `badge series-${run % 6}` }, runs[run].label);
}

const isPass = ([outcome]) => outcome === "resolved";
const isGraded = ([outcome]) => outcome !== "error" && outcome !== "unfinished";

// A run has lost a task only once all its attempts at it are graded. Until then, or without the task, it is "open".
function standing(attempts) {
  return attempts?.some(isPass) ? "won" : attempts?.every(isGraded) ? "lost" : "open";
}

// The class and the words of a button that stands for these attempts.
function look(attempts) {
  const passes = attempts.filter(isPass).length;
  const looks = { won: passes === attempts.length ? ["good", "✓"] : ["mixed", "◐"], lost: ["bad", "✗"], open: ["open", "…"] };
  const [tone, mark] = looks[standing(attempts)];
  const alike = attempts.every(([outcome]) => outcome === attempts[0][0]);
  const words = alike ? outcomes[attempts[0][0]] : `${passes} of ${attempts.length} resolved`;
  return { className: `cell ${tone}`, textContent: `${mark} ${words}`, type: "button" };
}
