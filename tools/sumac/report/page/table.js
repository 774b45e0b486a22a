
// The table of groups: sorting, searching, and each group's holders and stack.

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
    group.verdict && html('span', {class: group.lost_blocks ? 'badge bad' : 'badge'}, group.verdict),
  ];
}

function sparkline(group) {
  const most = Math.max(1, ...group.history), step = 56 / group.history.length;
  return svg('svg', {width: 56, height: 18, class: group.trend},
    svg('title', {}, group.history.map(size).join(', ')),
    group.history.map((bytes, index) => {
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
const whatItIs = group => [
  group.kind, group.mapped_by && `by ${group.mapped_by}`, group.class,
  group.class_offset && `at offset ${group.class_offset}`, group.parts.length && `with ${counted(group.parts.length, 'more group')}`,
  group.tag && `tag ${group.tag}`, group.resized && 'resized',
  ...group.previews.map(quoted),
].filter(Boolean).join(', ');

function holderOf({holders}) {
  if (holders?.root) return holders.root;
  const top = holders?.chain[0];
  return top ? `lost with ${top.untracked ? 'an untracked block' : top.class ?? siteName(top)}` : '';
}

const COLUMNS = [
  {name: '#', width: '48px', key: group => group.rank, cell: group => group.rank, isNumber: true},
  {name: 'Verdict', width: cycles ? '17%' : '104px', cell: badges,
    key: group => `${group.trend} ${group.verdict}`},
  {name: 'Site', width: '24%', key: place, cell: group => twoLines(place(group), group.function)},
  {name: 'Held by, and what it is', key: holderOf,
    cell: group => twoLines(holderOf(group), whatItIs(group))},
  cycles && {name: 'Per cycle', width: '100px', isNumber: true, negated: true,
    key: group => -group.total_bytes_per_cycle,
    cell: group => Boolean(group.total_bytes_per_cycle) && html('span', {class: keepsGrowing(group) ? '' : 'quiet'},
      about(change(group.total_bytes_per_cycle), group.bytes_error))},
  cycles && {name: 'History', width: '72px', isSpare: true, cell: sparkline},
  {name: 'Bytes', width: '92px', key: group => -group.total_bytes, isNumber: true, negated: true,
    cell: group => [about(size(group.total_bytes), group.bytes_error),
      margin(group) && html('div', {class: 'quiet'}, margin(group))]},
  {name: 'Blocks', width: '84px', isSpare: true, key: group => -group.blocks, isNumber: true, negated: true,
    cell: group => about(number(group.blocks), group.bytes_error)},
].filter(Boolean);

const PROBE_FLAGS = {gpu: ' --gpu', script: ' --lua'};
const KINDS = {
  all: () => true,
  growing: group => group.trend === 'growing',
  lost: group => group.lost_blocks > 0,
  held: group => group.verdict === 'held' || group.verdict === 'partly lost',
  gpu: group => group.memory === 'gpu',
  mapped: group => group.memory === 'mapped',
};

const table = {column: COLUMNS[0], reversed: false, limit: FIRST_ROWS, open: new Set(), under: []};
const cellClass = column => `${column.isNumber ? 'number' : ''} ${column.isSpare ? 'spare' : ''}`;

function chainList({root, root_offset: offset, chain, left_out: leftOut}) {
  if (!root && !chain.length) return 'Nothing points to it.';
  const note = text => Boolean(text) && html('span', {class: 'quiet'}, ` ${text}`);
  const links = chain.map(link => html('li', {title: withLine(link.file, link.line)},
    link.blocks > 1 && `${number(link.blocks)} × `,
    link.untracked ? `untracked ${link.class ?? 'block'}` : `${link.class ?? 'block'} from ${siteName(link)}`,
    note(link.line ? link.function : link.function && place(link)), note(link.offset && `(pointer at +${link.offset})`)));
  if (leftOut) links.splice(1, 0, html('li', {class: 'quiet'}, `${number(leftOut)} more`));
  return html('ol', {class: 'chain code'},
    html('li', {}, html('strong', {}, root ?? 'nothing'), note(offset && `(pointer at +${offset})`)),
    links, html('li', {}, 'this'));
}

const addressOf = frame => `${frame.module ?? ''}+0x${frame.offset.toString(16)}`;
// As the flame graph names it.
const frameName = frame => frame.short_function ?? (frame.file ? place(frame) : frame.module ? addressOf(frame) : 'generated code');

// Selecting the text first leaves it ready for Ctrl+C if the browser refuses.
function copyId(group) {
  const shown = byId(`id-${group.rank}`), tell = text => { shown.nextSibling.textContent = text; };
  getSelection().selectAllChildren(shown);
  tell(document.execCommand('copy') ? 'Copied' : 'Press Ctrl+C');
}

function frameItem(frame, isOwn) {
  const address = addressOf(frame);
  const title = `${frame.function ?? ''}\n${frame.file ? withLine(frame.file, frame.line) : address}`;
  return html('li', {class: isOwn ? 'own' : frame.game ? '' : 'quiet', title},
    frame.short_function && `${frame.short_function} `,
    html('span', {class: frame.short_function ? 'quiet' : ''}, frame.file ? place(frame) : address));
}

function partsList(group) {
  const shown = 8, item = site => html('li', {title: withLine(site.file, site.line)},
    `${size(site.bytes)} of ${site.class ?? 'blocks'} from ${siteName(site)}`);
  return html('ul', {class: 'parts code'}, item(group), group.parts.slice(0, shown).map(item),
    group.parts.length > shown && html('li', {class: 'quiet'}, `and ${counted(group.parts.length - shown, 'more group')}`));
}

function detailRow(group) {
  const part = (title, content) => content ? [html('h3', {}, title), content] : [];
  const code = text => text && html('div', {class: 'code'}, text);
  const stack = group.stack.map((at, depth) => frameItem(report.frames[at], depth === group.own_frame));
  const facts = html('div', {},
    part(`${size(group.total_bytes)} in all`, group.parts.length && partsList(group)),
    part('Part of', group.folded_into && `Group ${group.folded_into}, which counts these bytes too`),
    part(group.holders?.root ? 'Held by' : 'Lost', group.holders && chainList(group.holders)),
    part('Lost part', group.verdict === 'partly lost' &&
      `${size(group.lost_bytes)} in ${counted(group.lost_blocks, 'block')}`),
    part('What it is', code(whatItIs(group))),
    part('To stop on one of these blocks', group.id && group.stack.length &&
      [html('code', {class: 'command'}, `sumac run --gdb${PROBE_FLAGS[group.memory] ?? PROBE_FLAGS[group.kind] ?? ''} --break '${group.id.replaceAll("'", "'\\''")}' -- GAME`),
        html('div', {}, html('code', {id: `id-${group.rank}`}, group.id),
          html('button', {class: 'copy', title: 'Or press c on the row', click: () => copyId(group)}, 'Copy the id'))]));
  const calls = html('div', {},
    part(group.stacks > 1 ? `The worst of ${number(group.stacks)} stacks` : 'Stack',
      stackList(stack.concat(group.stack_cut ? html('li', {class: 'quiet'}, 'its callers did not fit in depot_size') : []))));
  return html('tr', {class: 'detail'},
    html('td', {colspan: COLUMNS.length}, html('div', {class: 'panes'}, facts, calls)));
}

function groupRows(group) {
  const toggle = () => {
    const closes = table.open.delete(group);
    if (closes) row.nextSibling.remove();
    else row.after(detailRow(group));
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
  }, COLUMNS.map(column => html('td', {class: cellClass(column)}, column.cell(group))));
  return table.open.has(group) ? [row, detailRow(group)] : [row];
}

function hasWord(group, word) {
  group.words ??= [
    withLine(group.file, group.line), group.function, group.module, group.id, group.trend,
    group.verdict, holderOf(group), whatItIs(group),
    ...(group.holders?.chain ?? []).flatMap(link => [place(link), link.class]),
  ].join('\n').toLowerCase();
  return group.words.includes(word) || group.stack.some(at => {
    const frame = report.frames[at];
    frame.words ??= [frame.function, frame.file && place(frame), addressOf(frame)].join('\n').toLowerCase();
    return frame.words.includes(word);
  });
}

function passesThrough(group, names) {
  const own = new Set(group.stack.map(at => frameName(report.frames[at])));
  return names.every(name => own.has(name));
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

function drawTable() {
  const words = searchWords(), {key, isNumber, negated, header} = table.column;
  const collator = new Intl.Collator('en', {numeric: true});
  const compare = isNumber ? (a, b) => a - b : collator.compare;
  const groups = report.groups.filter(KINDS[byId('kind').value])
    .filter(group => !group.folded_into || words.length || table.under.length || table.open.has(group))
    .filter(group => !table.under.length || passesThrough(group, table.under))
    .filter(group => words.every(word => hasWord(group, word)))
    .sort((a, b) => compare(key(a), key(b)) * (table.reversed ? -1 : 1));
  for (const column of COLUMNS) column.header.removeAttribute('aria-sort');
  header.setAttribute('aria-sort', table.reversed === Boolean(negated) ? 'ascending' : 'descending');
  byId('rows').replaceChildren(...groups.slice(0, table.limit).flatMap(groupRows));
  byId('more').hidden = groups.length <= table.limit;
  const cut = report.groups.length < report.totals.groups
    ? ` (this file has ${number(report.groups.length)} of ${number(report.totals.groups)}, the worst first)` : '';
  const net = cycles ? `. All together: ${change(report.totals.bytes_per_cycle)} per cycle` : '';
  byId('under').hidden = !table.under.length;
  byId('under').textContent = visible(`Through ${table.under.at(-1)} ×`);
  const ranks = new Set(groups.map(group => group.rank)), rows = groups.filter(group => !ranks.has(group.folded_into));
  const amounts = Object.entries({heap: '', gpu: ' on the GPU', mapped: ' mapped'})
    .map(([memory, where]) => [sum(rows.filter(group => group.memory === memory), 'total_bytes'), where])
    .filter(([bytes, where]) => bytes || !where).map(([bytes, where]) => size(bytes) + where);
  byId('count').textContent = `${counted(groups.length, 'group')}, ${amounts.join(', ')}${cut}${net}`;
}

function revealGroup(group) {
  byId('search').value = '';
  byId('kind').value = 'all';
  const isFar = group.rank > 10 * FIRST_ROWS;
  if (isFar) byId('search').value = group.id ?? place(group);
  Object.assign(table, {column: COLUMNS[0], reversed: false, under: [], limit: Math.max(table.limit, isFar ? 0 : group.rank)});
  table.open.add(group);
  drawTable();
  byId(`group-${group.rank}`).focus();
}

// Drawing thousands of rows for each key that is typed would lag.
function filterAgain() {
  table.limit = FIRST_ROWS;
  drawTable();
}

function showGroupsUnder(names) {
  table.under = names;
  filterAgain();
  byId('groups').scrollIntoView();
}

for (const [value, name] of [['gpu', 'GPU objects'], ['mapped', 'Mappings']])
  if (report.totals[value].blocks) byId('kind').append(html('option', {value}, name));
byId('columns').append(...COLUMNS.map(headerCell));
byId('search').addEventListener('input', filterAgain);
byId('kind').addEventListener('change', filterAgain);
byId('under').addEventListener('click', () => showGroupsUnder([]));
// After Back, the browser fills the controls in again, and fires no event.
window.addEventListener('pageshow', () => setTimeout(() => (byId('search').value || byId('kind').value !== 'all') && drawTable()));
byId('more').addEventListener('click', () => {
  table.limit *= 4;
  drawTable();
});
if (report.groups.length) table.open.add(report.groups[0]);
drawTable();
