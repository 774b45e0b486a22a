// The views other than leaks: their sentences, and their tables, which sort and open on a stack.

const FIRST_VIEW_ROWS = 8;
const VIEW_TITLES = {timeline: 'Timeline', peak: 'Peak', churn: 'Churn', resident: 'Resident memory'};
const UNITS = {
  bytes: value => size(Math.round(value)), change: value => change(Math.round(value)), count: number,
  rate: value => value.toLocaleString('en-US', {maximumFractionDigits: value >= 100 ? 0 : value >= 1 ? 1 : 3}),
  share: value => percent(value, 1), seconds: duration,
};
const viewNamed = name => report.views.find(view => view.view === name);
const sentenceCase = heading => heading[0] + heading.slice(1).toLowerCase();

function labelCell(design, row) {
  if (design.label) return [html('span', {class: 'code'}, row[design.label]), row.remark && html('span', {class: 'quiet'}, ` ${row.remark}`)];
  const callers = row.stack.slice(1, 4).map(frame => ` ← ${frame.replace(/ at \S+$/, '')}`).join('');
  return html('div', {class: 'cut code'}, row.colour && swatch(row.colour), html('strong', {}, siteName(row)),
    row.kind && ` ${row.kind}`, row.line > 0 && row.function && ` ${row.function}`, html('span', {class: 'quiet'}, callers));
}

function viewRow(design, row, repeats) {
  const cells = design.columns.map(({key, unit}, index) => html('td', {class: 'number'},
    !(repeats && index < design.repeated) && UNITS[unit](row[key])));
  if (design.label) return html('tr', {}, cells, html('td', {}, labelCell(design, row)));
  const toggle = () => {
    const opens = line.getAttribute('aria-expanded') !== 'true';
    line.setAttribute('aria-expanded', opens);
    if (!opens) return line.nextSibling.remove();
    line.after(html('tr', {class: 'detail'}, html('td', {colspan: cells.length + 1},
      html('h3', {}, row.stacks > 1 ? `The heaviest of ${number(row.stacks)} stacks` : 'Stack'),
      stackList(row.stack.map(frame => html('li', {}, frame))))));
  };
  const line = html('tr', {class: 'site', tabindex: 0, click: toggle, keydown: event => event.key === 'Enter' && toggle()},
    cells, html('td', {}, labelCell(design, row)));
  return line;
}

function viewTable(design, rows) {
  const body = html('tbody', {}), count = html('span', {class: 'quiet'});
  const more = html('button', {class: 'more', click: () => draw(4 * limit)}, 'Show more');
  let limit;
  function draw(newLimit) {
    limit = newLimit;
    const first = design.columns[0].key;
    body.replaceChildren(...rows.slice(0, limit).map((row, index) => viewRow(design, row, row[first] === rows[index - 1]?.[first])));
    more.hidden = rows.length <= limit;
    count.textContent = design.count > limit ? ` (${number(Math.min(limit, rows.length))} of ${number(design.count)})` : '';
  }
  const sortBy = key => {
    rows = [...rows].sort((a, b) => b[key] - a[key]);
    draw(limit);
  };
  draw(design.label === 'part' || design.repeated ? rows.length : FIRST_VIEW_ROWS);
  return html('div', {class: `view-table ${design.key}`}, html('h3', {}, design.title, count),
    html('table', {}, html('thead', {}, html('tr', {},
      design.columns.map(({key, heading}) => html('th', {class: 'number'}, html('button', {click: () => sortBy(key)}, sentenceCase(heading)))),
      html('th', {}, sentenceCase((design.label ?? 'site').toUpperCase())))), body), more);
}

function partsBar(parts) {
  const colours = ['#3a6ea5', '#5d86b3', '#4f93a5', '#b97c10', '#948a2e', '#8b5fbf', '#a8628a', '#7a7368', '#d1392f'];
  return html('div', {class: 'parts-bar'}, parts.map((part, index) => html('div', {
    style: `width:${100 * part.share}%;background:${colours[index]}`, title: `${part.part}: ${size(part.bytes)}`, class: 'cut',
  }, part.share > 0.07 && part.part)));
}

// The page's own notes are not said again.
for (const view of report.views) {
  const notes = view.notes.filter(note => !report.notes.includes(note) && !report.advice.includes(note));
  byId('details').before(html('section', {id: view.view},
    html('div', {class: 'bar'}, html('h2', {}, VIEW_TITLES[view.view]), html('span', {class: 'quiet'}, view.summary.join(' '))),
    view.parts && partsBar(view.parts),
    view.tables.filter(({key}) => view[key].length).map(design => viewTable(design, view[design.key])),
    notes.map(note => html('p', {class: 'quiet'}, note))));
  byId('details-link').before(html('a', {href: `#${view.view}`}, VIEW_TITLES[view.view]), ' ');
}

