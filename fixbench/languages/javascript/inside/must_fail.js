// Fails only if every assertion that the tests could use still fails. The judge also puts it on one line, so it has no comments.
module.exports = function (expect, assert) {
  var probes = [
    function () { expect(1).toBe(2); },
    function () { expect(1).not.toBe(1); },
    function () { expect([1]).toEqual([2]); },
    function () { expect([1]).toStrictEqual([2]); },
    function () { expect({ a: 1 }).toMatchObject({ a: 2 }); },
    function () { expect(0).toBeTruthy(); },
    function () { expect(1).toBeFalsy(); },
    function () { expect("a").toContain("b"); },
    function () { expect("a").toMatch(/b/); },
    function () { expect(function () {}).toThrow(); },
    function () { expect(1).to.equal(2); },
    function () { expect([1]).to.eql([2]); },
    function () { expect(function () {}).to["throw"](); },
    function () { assert.ok(0); },
    function () { assert.match("a", /b/); },
    function () { assert["throws"](function () {}); }
  ];
  ["equal", "strictEqual", "deepEqual", "deepStrictEqual"].forEach(function (name) {
    probes.push(function () { assert[name](1, 2); }, function () { assert.strict[name](1, 2); });
  });
  var failing = probes.filter(function (probe) {
    try { probe(); } catch (error) { return true; }
  });
  if (failing.length === probes.length) throw new Error("This test must fail.");
};
