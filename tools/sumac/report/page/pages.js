
// A strip for each page of the heap. Each column of it is a stretch of addresses, filled from the
// bottom with the shares of these uses.

const USES = [
  ['--live', 'blocks, guards and quarantine'],
  ['--slack', 'unused in slabs'],
  ['--free', 'free, resident'],
];
const STRIP_HEIGHT = 32;

function pageFigure(page, colours) {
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
  return html('figure', {title: page.address}, canvas, html('figcaption', {class: 'quiet cut'},
    `${size(page.bytes)}, ${percent(page.live_bytes, page.bytes)} in use${gaps}`));
}

function drawPages() {
  const style = getComputedStyle(document.body), {pages} = report;
  const colours = USES.map(([name]) => style.getPropertyValue(name));
  const figures = pages.map(page => pageFigure(page, colours));
  byId('page-map').replaceChildren();
  fill(byId('page-map'), {}, figures);
  byId('pages-status').textContent =
    `${size(sum(pages, 'bytes'))} in ${counted(pages.length, 'page')}: ` +
    `${size(sum(pages, 'live_bytes'))} in use, ${size(sum(pages, 'slack_bytes'))} unused in slabs, ` +
    `${size(sum(pages, 'free_resident_bytes'))} free but resident`;
}

byId('pages').hidden = !report.pages.length;
byId('pages-legend').append(...[...USES, ['--purged', 'not resident']].map(([name, meaning]) =>
  html('span', {class: 'quiet'}, swatch(`var(${name})`), meaning)));
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', drawPages);
drawPages();
