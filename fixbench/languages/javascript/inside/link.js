// link.js INSTALLED TREE: gives the tree its node_modules. Each is a folder of links, so that tools can write their caches there.
const fs = require("fs");

function mirror(from, to, top) {
  if (!fs.existsSync(to)) fs.mkdirSync(to);
  for (const name of fs.readdirSync(from)) {
    if (name.startsWith("@")) mirror(`${from}/${name}`, `${to}/${name}`, top);
    else if (!/^\.(cache|vite)/.test(name) && !fs.lstatSync(`${to}/${name}`, { throwIfNoEntry: false })) {
      // A package of the project's own leads to where the tree was in prepare, which on the host is gone.
      const own = fs.lstatSync(`${from}/${name}`).isSymbolicLink() && fs.readlinkSync(`${from}/${name}`).match(/^\/.*?\/work\/repo(\/.*)?$/);
      fs.symlinkSync(own ? top + (own[1] || "") : `${from}/${name}`, `${to}/${name}`);
    }
  }
}

function link(installed, tree, top = tree) {
  for (const entry of fs.existsSync(tree) && fs.statSync(tree).isDirectory() ? fs.readdirSync(installed, { withFileTypes: true }) : []) {
    if (entry.isDirectory()) (entry.name === "node_modules" ? mirror : link)(`${installed}/${entry.name}`, `${tree}/${entry.name}`, top);
  }
}

module.exports = link;
if (require.main === module) link(...process.argv.slice(2));
