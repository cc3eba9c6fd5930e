// link.js INSTALLED TREE: gives the tree its node_modules. Each is a folder of links, so that tools can write their caches there.
const fs = require("fs");

function mirror(from, to) {
  if (!fs.existsSync(to)) fs.mkdirSync(to);
  for (const name of fs.readdirSync(from)) {
    if (name.startsWith("@")) mirror(`${from}/${name}`, `${to}/${name}`);
    else if (!/^\.(cache|vite)/.test(name) && !fs.lstatSync(`${to}/${name}`, { throwIfNoEntry: false })) {
      fs.symlinkSync(`${from}/${name}`, `${to}/${name}`);
    }
  }
}

function link(installed, tree) {
  for (const entry of fs.existsSync(tree) && fs.statSync(tree).isDirectory() ? fs.readdirSync(installed, { withFileTypes: true }) : []) {
    if (entry.isDirectory()) (entry.name === "node_modules" ? mirror : link)(`${installed}/${entry.name}`, `${tree}/${entry.name}`);
  }
}

module.exports = link;
if (require.main === module) link(...process.argv.slice(2));
