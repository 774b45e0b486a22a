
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
  group.class, group.tag && `tag ${group.tag}`, group.resized && 'resized',
  ...group.previews.map(quoted),
].filter(Boolean).join(', ');

function holderOf({holders}) {
  if (holders?.root) return holders.root;
  const top = holders?.chain[0];
  return top ? `lost with ${top.untracked ? 'an untracked block' : place(top)}` : '';
}

const COLUMNS = [
  {name: '#', width: '48px', key: group => group.rank, cell: group => group.rank, isNumber: true},
  {name: 'Verdict', width: cycles ? '180px' : '104px', cell: badges,
    key: group => `${group.trend} ${group.verdict}`},
  {name: 'Site', width: '24%', key: place, cell: group => twoLines(place(group), group.function)},
  {name: 'Held by, and what it is', key: holderOf,
    cell: group => twoLines(holderOf(group), whatItIs(group))},
  cycles && {name: 'Per cycle', width: '100px', isNumber: true, negated: true,
    key: group => keepsGrowing(group) ? -group.bytes_per_cycle : 0,
    cell: group => keepsGrowing(group) && about(change(group.bytes_per_cycle), group.bytes_error)},
  cycles && {name: 'History', width: '72px', cell: sparkline},
  {name: 'Bytes', width: '92px', key: group => -group.bytes, isNumber: true, negated: true,
    cell: group => [about(size(group.bytes), group.bytes_error),
      margin(group) && html('div', {class: 'quiet'}, margin(group))]},
  {name: 'Blocks', width: '84px', key: group => -group.blocks, isNumber: true, negated: true,
    cell: group => about(number(group.blocks), group.bytes_error)},
].filter(Boolean);

const KINDS = {
  all: () => true,
  growing: group => group.trend === 'growing',
  lost: group => group.lost_blocks > 0,
  held: group => group.verdict === 'held' || group.verdict === 'partly lost',
};

const table = {column: COLUMNS[0], reversed: false, limit: FIRST_ROWS, open: new Set()};

function chainList({root, root_offset: offset, chain, left_out: leftOut}) {
  if (!root && !chain.length) return 'Nothing points to it.';
  const note = text => Boolean(text) && html('span', {class: 'quiet'}, ` ${text}`);
  const links = chain.map(link => html('li', {title: withLine(link.file, link.line)},
    link.blocks > 1 && `${number(link.blocks)} × `,
    link.untracked ? `untracked ${link.class ?? 'block'}` : `${link.class ?? 'block'} from ${place(link)}`,
    note(link.function), note(link.offset && `(pointer at +${link.offset})`)));
  if (leftOut) links.splice(1, 0, html('li', {class: 'quiet'}, `${number(leftOut)} more`));
  return html('ol', {class: 'chain code'},
    html('li', {}, html('strong', {}, root ?? 'nothing'), note(offset && `(pointer at +${offset})`)),
    links, html('li', {}, 'this'));
}

function frameItem(frame, isOwn) {
  const address = `${frame.module ?? ''}+0x${frame.offset.toString(16)}`;
  const title = `${frame.function ?? ''}\n${frame.file ? withLine(frame.file, frame.line) : address}`;
  return html('li', {class: isOwn ? 'own' : frame.game ? '' : 'quiet', title},
    frame.short_function && `${frame.short_function} `,
    html('span', {class: frame.short_function ? 'quiet' : ''}, frame.file ? place(frame) : address));
}

function detailRow(group) {
  const part = (title, content) => content ? [html('h3', {}, title), content] : [];
  const code = text => text && html('div', {class: 'code'}, text);
  const stack = group.stack.map((at, depth) => frameItem(report.frames[at], depth === group.own_frame));
  const facts = html('div', {},
    part(group.holders?.root ? 'Held by' : 'Lost', group.holders && chainList(group.holders)),
    part('Lost part', group.verdict === 'partly lost' &&
      `${size(group.lost_bytes)} in ${counted(group.lost_blocks, 'block')}`),
    part('What it is', code(whatItIs(group))),
    part('To stop on one of these blocks', group.stack.length &&
      html('code', {class: 'command'}, `sumac run --gdb --break '${group.id}' -- GAME`)));
  const calls = html('div', {},
    part(group.stacks > 1 ? `The worst of ${number(group.stacks)} stacks` : 'Stack',
      html('ol', {class: 'stack code'}, stack,
        group.stack_cut && html('li', {class: 'quiet'}, 'its callers did not fit in depot_size'))));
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
    click: toggle, keydown: event => event.key === 'Enter' && toggle(),
  }, COLUMNS.map(column => html('td', {class: column.isNumber ? 'number' : ''}, column.cell(group))));
  return table.open.has(group) ? [row, detailRow(group)] : [row];
}

const searchWords = () => byId('search').value.toLowerCase().split(/\s+/).filter(Boolean);

function hasWord(group, word) {
  group.words ??= [
    withLine(group.file, group.line), group.function, group.module, group.id, group.trend,
    group.verdict, holderOf(group), whatItIs(group),
    ...(group.holders?.chain ?? []).flatMap(link => [place(link), link.class]),
  ].join('\n').toLowerCase();
  return group.words.includes(word) || group.stack.some(at => {
    const frame = report.frames[at];
    frame.words ??= [frame.function, frame.file && place(frame), frame.module].join('\n').toLowerCase();
    return frame.words.includes(word);
  });
}

function headerCell(column) {
  const attributes = {class: column.isNumber ? 'number' : '', style: `width:${column.width ?? 'auto'}`};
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
    .filter(group => words.every(word => hasWord(group, word)))
    .sort((a, b) => compare(key(a), key(b)) * (table.reversed ? -1 : 1));
  for (const column of COLUMNS) column.header.removeAttribute('aria-sort');
  header.setAttribute('aria-sort', table.reversed === Boolean(negated) ? 'ascending' : 'descending');
  byId('rows').replaceChildren(...groups.slice(0, table.limit).flatMap(groupRows));
  byId('more').hidden = groups.length <= table.limit;
  const cut = report.groups.length < report.totals.groups
    ? ` (this file has the worst ${number(report.groups.length)} of ${number(report.totals.groups)})` : '';
  byId('count').textContent =
    `${counted(groups.length, 'group')}, ${size(sum(groups, 'bytes'))}${cut}`;
}

function revealGroup(group) {
  byId('search').value = '';
  byId('kind').value = 'all';
  Object.assign(table, {column: COLUMNS[0], reversed: false, limit: Math.max(table.limit, group.rank)});
  table.open.add(group);
  drawTable();
  byId(`group-${group.rank}`).focus();
}

byId('columns').append(...COLUMNS.map(headerCell));
byId('search').addEventListener('input', drawTable);
byId('kind').addEventListener('change', drawTable);
byId('more').addEventListener('click', () => {
  table.limit *= 4;
  drawTable();
});
if (report.groups.length) table.open.add(report.groups[0]);
drawTable();
