
// The table of groups: its columns, its sorting, and the lines that sum it up.

const FIRST_ROWS = 12;
const TRENDS = {
  growing: ['bad', 'Grew in every cycle'],
  rising: ['warn', 'Reached a new high in several cycles, but not in all'],
  once: ['', 'Grew in one cycle only'],
  varying: ['', 'Went up and down, or rose by less than its error'],
  replaced: ['', 'Has new blocks, but no more bytes'],
  steady: ['', 'Has no new blocks'],
};

function badges(group) {
  const [tone, meaning] = TRENDS[group.trend] ?? [];
  return [
    group.trend && html('span', {class: `badge ${tone}`, title: meaning}, group.trend),
    group.verdict && html('span', {class: KINDS.lost(group) ? 'badge bad' : 'badge'}, group.verdict),
    group.library_own && html('span', {class: 'badge', title: 'A system library made these for itself'}, "library's own"),
  ];
}

function sparkline({group, history}) {
  const most = Math.max(1, ...history), step = 56 / history.length;
  return svg('svg', {width: 56, height: 18, class: group.trend},
    svg('title', {}, history.map(size).join(', ')),
    history.map((bytes, index) => {
      const height = Math.max(1, 18 * bytes / most);
      return svg('rect', {x: index * step, y: 18 - height, width: 0.8 * step, height});
    }));
}

const twoLines = (first, second) => [
  html('div', {class: 'cut code', title: first}, first),
  second && html('div', {class: 'cut quiet', title: second}, second),
];
const keepsGrowing = group => group.trend === 'growing' || group.trend === 'rising';
const quoted = text => `"${text}"`;
function heapsOf({heaps = []}) {
  if (heaps.every(heap => heap.name === 'default')) return '';
  const more = heaps.length > 2 ? ` and ${number(heaps.length - 2)} more` : '';
  return `${heaps.length > 1 ? 'heaps' : 'heap'} ${heaps.slice(0, 2).map(heap => heap.name).join(', ')}${more}`;
}

const whatItIs = group => [
  group.folded_into && `part of group ${group.folded_into}`, group.kind, group.made_by && `made by ${group.made_by}`, group.class,
  group.class_offset && `at offset ${group.class_offset}`, group.stacks > 1 && counted(group.stacks, 'stack'),
  group.parts.length && `owns ${counted(group.parts.length, 'more group')}`,
  group.tag && `tag ${group.tag}`, heapsOf(group), group.resized && 'resized',
  ...group.previews.map(quoted),
].filter(Boolean).join(', ');

function holderOf({holders}) {
  if (holders?.root) return holders.root;
  const top = holders?.chain[0];
  return top ? `lost with ${top.untracked ? 'an untracked block' : top.class ?? siteName(top)}` : '';
}

const withMargin = (text, isEstimate, error) => [about(text, isEstimate), Boolean(error) && html('div', {class: 'error'}, margin(error))];

// `key` and `cell` take an entry, as filter.js makes them.
const COLUMNS = [
  {name: '#', width: '56px', role: 'rank', isNumber: true, key: ({group}) => group.rank, cell: ({group}) => group.rank},
  {name: 'Verdict', width: cycles ? '17%' : '104px', role: 'verdict',
    key: ({group}) => `${group.trend} ${group.verdict}`, cell: ({group}) => badges(group)},
  {name: 'Site', width: '24%', role: 'place', key: ({group}) => place(group),
    cell: ({group}) => twoLines(place(group), group.function)},
  {name: 'Held by, and what it is', role: 'holder', key: ({group}) => holderOf(group),
    cell: ({group}) => twoLines(holderOf(group), whatItIs(group))},
  cycles && {name: 'Per cycle', width: '100px', role: 'growth', isNumber: true, negated: true, key: entry => -entry.growth,
    cell: ({group, growth, error, cycleError}) => Boolean(perCycle(growth)) &&
      html('div', {class: keepsGrowing(group) ? '' : 'quiet'}, withMargin(change(perCycle(growth)), error, cycleError))},
  cycles && {name: 'History', width: '72px', isSpare: true, cell: entry => entry.history && sparkline(entry)},
  {name: 'Bytes', width: '92px', role: 'bytes', isNumber: true, negated: true, key: entry => -entry.bytes,
    cell: ({bytes, error}) => withMargin(size(bytes), error, error)},
  {name: 'Blocks', width: '84px', role: 'blocks', isSpare: true, isNumber: true, negated: true, key: entry => -entry.blocks,
    cell: ({blocks, error, blocksError}) =>
      [about(number(blocks), error), Boolean(blocksError) && html('div', {class: 'error'}, `±${number(blocksError)}`)]},
].filter(Boolean);

const table = {column: COLUMNS[0], reversed: false, limit: FIRST_ROWS, open: new Set()};
const cellClass = column => [column.isNumber && 'number', column.isSpare && 'spare', column.role].filter(Boolean).join(' ');

function openedRow(group) {
  const row = detailRow(group);
  row.querySelector('.panes > div').append(...ownerLink(group));
  return row;
}

function groupRows(entry) {
  const {group} = entry;
  const toggle = () => {
    const closes = table.open.delete(group);
    if (closes) row.nextSibling.remove();
    else row.after(openedRow(group));
    if (!closes) table.open.add(group);
    row.setAttribute('aria-expanded', !closes);
  };
  const row = html('tr', {
    class: 'group', id: `group-${group.rank}`, tabindex: 0, 'aria-expanded': table.open.has(group),
    click: toggle, keydown: event => {
      const copies = event.key === 'c' && !event.ctrlKey && !event.metaKey && group.id && group.stack.length;
      if (event.key === 'Enter' || (copies && !table.open.has(group))) toggle();
      if (copies) copyId(group);
    },
  }, COLUMNS.map(column => html('td', {class: cellClass(column)}, column.cell(entry))));
  return table.open.has(group) ? [row, openedRow(group)] : [row];
}

function headerCell(column) {
  const attributes = {class: cellClass(column), style: `width:${column.width ?? 'auto'}`};
  const click = () => {
    table.reversed = table.column === column && !table.reversed;
    table.column = column;
    drawTable();
  };
  column.header = html('th', attributes, column.key ? html('button', {click}, column.name) : column.name);
  return column.header;
}

function describeTotal(entries) {
  const heap = chosenHeap(entries), {totals} = report;
  const others = Object.entries({gpu: 'on the GPU', mapped: 'mapped'})
    .map(([memory, where]) => [isFiltered() ? sum(entriesOf(memory, entries), 'bytes') : totals[memory].bytes, where])
    .filter(([bytes]) => bytes).map(([bytes, where]) => `, ${size(bytes)} ${where}`);
  const growth = measured(change, perCycle(heap.growth), heap.cycleError, heap.error);
  return `${counted(isFiltered() ? entries.length : totals.groups - totals.folded_groups, 'group')}, ` +
    `${measured(size, heap.bytes, heap.error)}${others.join('')}` + (cycles ? `. All together: ${growth} per cycle` : '');
}

// Says how the rows differ from the total, and from the other parts of the page.
function describeRows(entries) {
  const heap = chosenHeap(entries), listed = totalOf(entriesOf('heap', entries));
  const bytes = heap.bytes - listed.bytes, growth = perCycle(heap.growth - listed.growth);
  return [
    chosenBoxes.length ? 'Each row has only what was allocated under that box, without the parts that it owns.'
      : 'Each row includes the parts that it owns, wherever they were allocated.',
    report.groups.length < report.totals.groups &&
      `This file has ${number(report.groups.length)} of ${counted(report.totals.groups, 'group')} and parts; --top all keeps every one.`,
    bytes > 0 ? `Not listed: ${size(bytes)}${cycles ? `, and ${change(growth)} per cycle` : ''}.`
      : growth !== 0 && `Stacks that have no blocks left, and so no row, add ${change(growth)} per cycle.`,
  ].filter(Boolean).join(' ');
}

function drawTable() {
  const {key, isNumber, negated, header} = table.column;
  const collator = new Intl.Collator('en', {numeric: true});
  const compare = isNumber ? (a, b) => a - b : collator.compare;
  const entries = chosenEntries().sort((a, b) => compare(key(a), key(b)) * (table.reversed ? -1 : 1));
  for (const column of COLUMNS) column.header.removeAttribute('aria-sort');
  header.setAttribute('aria-sort', table.reversed === Boolean(negated) ? 'ascending' : 'descending');
  byId('rows').replaceChildren(...entries.slice(0, table.limit).flatMap(groupRows));
  byId('more').hidden = entries.length <= table.limit;
  byId('under').hidden = !chosenBoxes.length;
  byId('under').textContent = chosenBoxes.length ? visible(`× Under ${boxName(chosenBoxes.at(-1))}`) : '';
  byId('count').textContent = describeTotal(entries);
  byId('rows-note').textContent = describeRows(entries);
  drawTiles(entries);
}

// Goes back to the first few rows, because drawing thousands of rows for each typed key would lag.
function filterAgain() {
  table.limit = FIRST_ROWS;
  drawTable();
}

function clearSearch() {
  byId('search').value = '';
  byId('kind').value = 'all';
}

function revealGroup(group) {
  clearSearch();
  zoomOut();
  const isFar = group.rank > 10 * FIRST_ROWS;
  if (isFar) byId('search').value = group.id ?? place(group);
  Object.assign(table, {column: COLUMNS[0], reversed: false, limit: Math.max(table.limit, isFar ? 0 : group.rank)});
  table.open.add(group);
  drawTable();
  byId(`group-${group.rank}`).focus();
}

for (const [value, name] of [['library_own', "Libraries' own"], ['gpu', 'GPU objects'], ['mapped', 'Mappings']])
  if (report.totals[value].blocks) byId('kind').append(html('option', {value}, name));
byId('columns').append(...COLUMNS.map(headerCell));
byId('search').addEventListener('input', filterAgain);
byId('kind').addEventListener('change', filterAgain);
byId('more').addEventListener('click', () => {
  const shown = table.limit;
  table.limit *= 4;
  drawTable();
  byId('rows').querySelectorAll('.group')[shown].focus();
});
if (report.groups.length) table.open.add(report.groups[0]);

