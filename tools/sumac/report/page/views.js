// The views other than leaks: their sentences, and their tables, which sort and open on a stack.

const FIRST_VIEW_ROWS = 8;
const VIEW_TITLES = {classes: 'Classes', timeline: 'Timeline', peak: 'Peak', churn: 'Churn', resident: 'Resident memory'};
const UNITS = {
  bytes: value => size(Math.round(value)), change: value => change(Math.round(value)), count: number,
  rate: value => value.toLocaleString('en-US', {maximumFractionDigits: value >= 100 ? 0 : value >= 1 ? 1 : 3}),
  share: value => percent(value, 1), seconds: duration,
};
const VIEW_NOTES = {
  timeline: 'A site is one line with every block that it made, flagged or not. Unlike a group, it is not split by class, and has no parts.',
  peak: 'These are the sites at one earlier moment, each a whole line with no parts. The groups are of the last snapshot.',
  churn: 'These count what was allocated, whether or not it was freed again.',
};
const viewNamed = name => report.views.find(view => view.view === name);
const sentenceCase = heading => heading[0] + heading.slice(1).toLowerCase();

function findInOwners(name) {
  byId('owners-search').value = name;
  searchOwners(FIRST_MATCHES);
  byId('owners-search').focus();
  byId('owner-rows').scrollIntoView({block: 'nearest'});
}

const classLink = name => html('button', {class: 'link code', title: 'Find its owners', click: () => findInOwners(name)}, name);

function labelCell(design, row) {
  if (design.label)
    return [design.label === 'class' && !row.class.startsWith('unknown, ') ? classLink(row.class) : html('span', {class: 'code'}, row[design.label]),
      row.remark && html('span', {class: 'quiet'}, ` ${row.remark}`)];
  const callers = row.stack.slice(1, 4).map(frame => ` ← ${frame.replace(/ at \S+$/, '')}`).join('');
  return html('div', {class: 'cut code'}, row.colour && swatch(row.colour), html('strong', {}, siteName(row)),
    row.kind && ` ${row.kind}`, row.line > 0 && row.function && ` ${row.function}`, html('span', {class: 'quiet'}, callers));
}

function viewRow(design, row, repeats) {
  const cells = design.columns.map(({key, unit, error}, index) => html('td', {class: 'number'},
    !(repeats && index < design.repeated) &&
      [UNITS[unit](row[key]), Boolean(row[error]) && html('div', {class: 'error'}, `±${UNITS[unit](row[error]).replace('+', '')}`)]));
  const label = html('td', {class: 'label'}, labelCell(design, row));
  if (design.label) return html('tr', {tabindex: -1}, cells, label);
  const toggle = () => {
    const opens = line.getAttribute('aria-expanded') !== 'true';
    line.setAttribute('aria-expanded', opens);
    if (!opens) return line.nextSibling.remove();
    line.after(html('tr', {class: 'detail'}, html('td', {colspan: cells.length + 1},
      html('h3', {}, row.stacks > 1 ? `The heaviest of ${number(row.stacks)} stacks` : 'Stack'),
      stackList(row.stack.map(frame => html('li', {}, frame))))));
  };
  const line = html('tr', {class: 'site', tabindex: 0, click: toggle, keydown: event => event.key === 'Enter' && toggle()},
    cells, label);
  return line;
}

// For each column, the file has only the `most_rows` largest rows. So no more rows are shown, since
// later ones could be out of order.
function viewTable(design, rows) {
  const body = html('tbody', {}), count = html('span', {class: 'quiet'});
  const more = html('button', {class: 'more', click: showMore}, 'Show more');
  let limit;
  function draw(newLimit) {
    limit = Math.min(newLimit, design.most_rows);
    const first = design.columns[0].key;
    body.replaceChildren(...rows.slice(0, limit).map((row, index) => viewRow(design, row, row[first] === rows[index - 1]?.[first])));
    more.hidden = Math.min(rows.length, design.most_rows) <= limit;
    count.textContent = design.count > limit ? ` (${number(Math.min(limit, rows.length))} of ${number(design.count)})` : '';
  }
  function showMore() {
    const shown = limit;
    draw(4 * limit);
    body.children[shown].focus();
  }
  const sortBy = (key, {currentTarget: button}) => {
    button.closest('tr').querySelector('[aria-sort]')?.removeAttribute('aria-sort');
    button.parentNode.setAttribute('aria-sort', 'descending');
    rows = [...rows].sort((a, b) => b[key] - a[key]);
    draw(limit);
  };
  draw(design.label === 'part' || design.repeated ? rows.length : FIRST_VIEW_ROWS);
  return html('div', {class: `view-table ${design.key}`}, html('h3', {}, design.title, count),
    html('table', {}, html('thead', {}, html('tr', {},
      design.columns.map(({key, heading}) => html('th', {class: 'number'}, html('button', {click: event => sortBy(key, event)}, sentenceCase(heading)))),
      html('th', {class: 'label'}, sentenceCase((design.label ?? 'site').toUpperCase())))), body), more);
}

function partsBar(parts) {
  const colours = ['#3a6ea5', '#5d86b3', '#4f93a5', '#b97c10', '#948a2e', '#8b5fbf', '#a8628a', '#7a7368', '#d1392f'];
  return html('div', {class: 'parts-bar'}, parts.map((part, index) => html('div', {
    style: `width:${100 * part.share}%;background:${colours[index]}`, title: `${part.part}: ${size(part.bytes)}`, class: 'cut',
  }, part.share > 0.07 && part.part)));
}

// Adds a section for each view. A note that the page already shows elsewhere is left out.
for (const view of report.views) {
  const notes = [VIEW_NOTES[view.view], ...view.notes].filter(note => note && !report.notes.includes(note) && !report.advice.includes(note) &&
    !report.owners?.notes.includes(note));
  const [next, nextLink] = view.view === 'classes' ? [byId('flame'), byId('owners-link').nextElementSibling] : [byId('details'), byId('details-link')];
  next.before(html('section', {id: view.view},
    html('div', {class: 'bar'}, html('h2', {}, VIEW_TITLES[view.view]), html('span', {class: 'quiet'}, view.summary.join(' '))),
    view.parts && partsBar(view.parts),
    view.tables.filter(({key}) => view[key].length).map(design => viewTable(design, view[design.key])),
    notes.map(note => html('p', {class: 'note'}, note))));
  nextLink.before(html('a', {href: `#${view.view}`}, VIEW_TITLES[view.view]), ' ');
}

