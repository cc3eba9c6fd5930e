// unrelease.js INSTALLED TREE [NAME MAJOR FOLDER]...: makes each copy of one of the project's packages a link to the tree.
// A released copy may hold the fix. One of an older major version stays, since the tools that brought it need it.
// Prints this Node's version, and those of the direct dependencies.
const fs = require("fs");
const path = require("path");

const [installed, tree, ...words] = process.argv.slice(2);
const own = new Map();
for (let at = 0; at < words.length; at += 3) own.set(words[at], { major: +words[at + 1], folder: words[at + 2] });

function manifest(folder) {
  try {
    return JSON.parse(fs.readFileSync(`${folder}/package.json`, "utf8")) || {};
  } catch {
    return {};
  }
}

function link(place, folder) {
  fs.rmSync(place, { recursive: true });
  fs.symlinkSync(path.join(tree, folder), place);
}

function visit(folder) {
  const holdsPackages = /(^|\/)node_modules(\/@[^/]+)?$/.test(folder);
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    const place = `${folder}/${entry.name}`;
    if (entry.isSymbolicLink() && holdsPackages) {
      const target = path.relative(installed, path.resolve(folder, fs.readlinkSync(place)));
      if (!/^\.\.|(^|\/)node_modules\//.test(target)) link(place, target);
    } else if (entry.isDirectory()) {
      const { name, version } = holdsPackages ? manifest(place) : {};
      if (own.has(name) && parseInt(version) >= own.get(name).major) link(place, own.get(name).folder);
      else visit(place);
    }
  }
}

const { dependencies, devDependencies } = manifest(".");
const versions = Object.keys({ ...dependencies, ...devDependencies }).map((name) => [name, manifest(`node_modules/${name}`).version]);
visit(installed);
console.log([process.versions.node, ...versions.filter(([, version]) => version).map((pair) => pair.join("@")).sort()].join("\n"));
