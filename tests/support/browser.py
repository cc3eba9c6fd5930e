"""What a reader of the HTML page can see."""

DESKTOP, PHONE, PAPER = 1280, 360, 700

_CUT_OFF = """() => [...document.querySelectorAll('th, td, .cell, .range, .answer, #plot span, summary, pre')]
    .filter((each) => {
        const box = each.getBoundingClientRect(), frame = (each.closest('.scroll, section, dialog')).getBoundingClientRect();
        const spills = each.matches('td, .cell, pre') && each.scrollWidth > each.clientWidth + 1;
        return box.width && (spills || box.left < frame.left - 1 || box.right > Math.min(frame.right, innerWidth) + 1);
    }).map((each) => each.textContent)"""


def cut_off(page):
    """The texts that do not fit their place, and so are clipped or must be scrolled to."""
    return page.evaluate(_CUT_OFF)


def ids(page):
    return page.locator("#grid tbody small").all_text_contents()


def cell(page, row, run):
    return page.locator("#grid tbody tr").nth(row).locator("td").nth(run + 1).locator("button")


def printed(page):
    """Print for real, and give the text and what was cut off, as they were for the printer."""
    page.set_viewport_size({"width": PAPER, "height": 900})
    page.emulate_media(media="print")
    note = f"window.onPaper = [document.body.innerText, ({_CUT_OFF})()]"
    page.evaluate(f"addEventListener('beforeprint', () => {{ {note} }})")
    page.pdf(page_ranges="1")
    page.emulate_media(media="screen")
    return page.evaluate("window.onPaper")
