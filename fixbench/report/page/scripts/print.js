// Paper cannot be clicked, so all that the screen holds back is drawn for the printer.

function setUpPrinting() {
  let before = null;
  addEventListener("beforeprint", () => {
    before ??= { rows: rows.children.length, closed: [...document.querySelectorAll("details:not([open])")] };
    for (const each of before.closed) each.open = true;
    if (!dialog.open) drawRows(grid.tasks.length);
  });
  addEventListener("afterprint", () => {
    if (!before) return;
    for (const each of before.closed) each.open = false;
    drawRows(before.rows);
    before = null;
  });
}
