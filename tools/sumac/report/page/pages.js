
// A strip for each page of the heap. Each column of a strip is a range of addresses, filled from
// the bottom with the share that each of USES has there.

const USES = [
  ['--live', 'blocks, guards and quarantine'],
  ['--slack', 'unused in slabs'],
  ['--free', 'free, resident'],
];
const STRIP_HEIGHT = 32;

// A strip's width is proportional to its page's size, and the largest page fills a row.
function pageFigure(page, colours, largest) {
  const cells = page.cells.length / USES.length;
  const canvas = html('canvas', {width: cells, height: STRIP_HEIGHT});
  const pen = canvas.getContext('2d');
  for (let cell = 0; cell < cells; cell++) {
    let top = STRIP_HEIGHT;
    colours.forEach((colour, use) => {
      const height = page.cells[cell * USES.length + use] * STRIP_HEIGHT / 100;
      pen.fillStyle = colour;
      pen.fillRect(cell, top -= height, 1, height);
    });
  }
  const gaps = page.free_spans
    ? `, ${counted(page.free_spans, 'gap')} up to ${size(page.largest_free_bytes)}` : '';
  const caption = `${size(page.bytes)}, ${percent(page.live_bytes, page.bytes)} in use${gaps}`;
  return html('figure', {title: `${page.address}: ${caption}`, style: `width:${100 * page.bytes / largest}%`},
    canvas, html('figcaption', {class: 'quiet cut'}, caption));
}

function drawPages() {
  const style = getComputedStyle(document.body), {pages} = report;
  const colours = USES.map(([name]) => style.getPropertyValue(name));
  const largest = Math.max(...pages.map(page => page.bytes));
  const figures = pages.map(page => pageFigure(page, colours, largest));
  const slack = sum(pages, 'slack_bytes'), free = sum(pages, 'free_resident_bytes');
  byId('page-map').replaceChildren();
  fill(byId('page-map'), {}, figures);
  byId('pages-status').textContent =
    `${size(sum(pages, 'bytes'))} in ${counted(pages.length, 'page')}: ` +
    `${size(sum(pages, 'live_bytes'))} in use, and at most ${size(slack + free)} wasted ` +
    `(${size(slack)} unused in slabs, ${size(free)} free and not purged)`;
}

byId('pages').hidden = !report.pages.length;
byId('pages-legend').append(...[...USES, ['--purged', 'not resident']].map(([name, meaning]) =>
  html('span', {class: 'quiet'}, swatch(`var(${name})`), meaning)));
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', drawPages);
drawPages();

