
// The tree of owners, which opens and closes and can be searched, and its links with the groups.

const FIRST_CHILDREN = 8, FIRST_OPEN_ROWS = 20, FIRST_MATCHES = 30;
const OWNER_MEANINGS = {
  shared: 'Several roots lead to these blocks, so none of them is the owner',
  lost: 'No global, thread-local or stack leads to these blocks',
  'not reached': 'Some memory could not be read, so these blocks need not be lost',
  cycles: 'Blocks that point to each other, and that nothing else points to',
  more: 'Left out of this file; --top all keeps every one',
};

const owners = report.owners?.owners ?? [];
for (const owner of owners) {
  Object.assign(owner, {above: owners[owner.parent], children: [], groups: []});
  owner.depth = owner.above ? owner.above.depth + 1 : 0;
  owner.above?.children.push(owner);
}
const groupsByRank = new Map(report.groups.map(group => [group.rank, group]));
for (const [row, rank] of report.owners?.links ?? []) {
  const group = groupsByRank.get(rank);
  group.owner ??= owners[row];
  if (!owners[row].groups.includes(group)) owners[row].groups.push(group);
}

// `shown` maps each open entry to how many of its children are listed. During a search, `ways` has
// the entries on the paths to the matches.
const tree = {shown: new Map(), current: null, ways: null, matches: new Set(), mostMatches: FIRST_MATCHES};

const pathTo = owner => owner ? [...pathTo(owner.above), owner] : [];
const pathText = owner => pathTo(owner).slice(1).map(step => step.label).join(' → ');
const ranksByChange = () => byId('owners-order').value === 'change';
// An owner that shrank as a whole ranks as high as what grew most inside it.
const riseOf = owner => owner.rise ??= owner.children.reduce((most, child) => riseOf(child) > 0 ? Math.max(most, riseOf(child)) : most, owner.change_bytes);
const weightOfOwner = owner => ranksByChange() ? riseOf(owner) : owner.bytes;
const byWeight = (a, b) => (a.role === 'more') - (b.role === 'more') || weightOfOwner(b) - weightOfOwner(a) || b.bytes - a.bytes;

function remarkOn(owner) {
  return [
    owner.root_type ?? (owner.root_kind === 'global' && 'a global'), OWNER_MEANINGS[owner.role],
    Boolean(owner.change_count) && `was ${number(owner.count - owner.change_count)}`,
    owner.site && `from ${siteName(owner.site)}`,
  ].filter(Boolean).join(', ');
}

function ownerHasWord(owner, word) {
  owner.words ??= [owner.label, owner.site && place(owner.site), owner.site?.function,
    ...(owner.members ?? []).map(member => member.class)].join('\n').toLowerCase();
  return owner.words.includes(word);
}

// Opens the heaviest entries, until the tree has about a screenful.
function openHeaviest() {
  const merit = owner => Math.max(weightOfOwner(owner), 0) / (owner.depth + 2);
  const least = owners[0].children.reduce((most, child) => Math.max(most, merit(child)), 0) / 20;
  tree.shown.clear();
  for (let rows = 0, closed = [owners[0]]; closed.length && rows < FIRST_OPEN_ROWS;) {
    const owner = closed.sort((a, b) => merit(a) - merit(b)).pop();
    const children = owner.children.slice(0, FIRST_CHILDREN).filter((child, index) => !index || merit(child) >= least / 2 || !owner.above);
    tree.shown.set(owner, children.length);
    rows += children.length + (children.length < owner.children.length);
    closed.push(...children.filter(child => child.children.length && merit(child) >= least && merit(child)));
  }
}

function findOwners() {
  const words = byId('owners-search').value.toLowerCase().split(/\s+/).filter(Boolean);
  tree.matches = new Set(words.length ? owners.filter(owner => owner.above && words.every(word => ownerHasWord(owner, word))) : []);
  const outermost = [...tree.matches].filter(owner => !pathTo(owner.above).some(step => tree.matches.has(step))).sort(byWeight);
  tree.ways = words.length ? new Set(outermost.slice(0, tree.mostMatches).flatMap(pathTo)) : null;
  byId('owners-more').hidden = outermost.length <= tree.mostMatches;
  byId('owners-status').textContent = visible(words.length
    ? `${counted(outermost.length, 'owner')} found, with ${size(sum(outermost, 'bytes'))}` : report.owners.summary[0]);
  if (!words.length) return openHeaviest();
  tree.shown = new Map([owners[0], ...tree.ways].filter(owner => !tree.matches.has(owner)).map(owner => [owner, Infinity]));
}

const isOnTheWay = owner => tree.ways && !pathTo(owner).some(step => tree.matches.has(step));

// Opening an entry with only one child opens that child too, since there is no choice to make.
function toggleOwner(owner) {
  if (!tree.shown.delete(owner))
    for (let at = owner; at?.children.length; at = at.children.length === 1 && at.children[0])
      tree.shown.set(at, isOnTheWay(at) ? Infinity : FIRST_CHILDREN);
  drawOwners(owner);
}

function groupLinks({groups}) {
  const link = group => html('button', {class: 'link', title: visible(`Group ${group.rank}: ${place(group)}`), tabindex: -1, click: event => {
    event.stopPropagation();
    revealGroup(group);
  }}, group.rank);
  return [groups.slice(0, 2).map(link), groups.length > 2 && html('span', {class: 'quiet'}, '…')];
}

// The root that leads to shared memory most directly stands out from the others.
function labelOf({role, label, name}) {
  return role !== 'sharers' ? label : ['by ', html('strong', {}, name), html('span', {class: 'others'}, label.slice(`by ${name}`.length))];
}

function ownerRow(owner) {
  const isOpen = tree.shown.has(owner), remark = remarkOn(owner), isBad = owner.role === 'lost' || owner.role === 'cycles';
  const row = html('tr', {
    class: `owner ${tree.matches.has(owner) || owner === tree.current ? 'match' : ''}`, tabindex: -1, 'aria-level': owner.depth,
    ...owner.children.length && {'aria-expanded': isOpen}, click: () => toggleOwner(owner),
  },
  html('td', {class: 'label cut', style: `--depth:${owner.depth - 1}`, title: visible(`${pathText(owner)}\n${remark}`)},
    html('span', {class: 'twisty', 'aria-hidden': true}, owner.children.length > 0 && (isOpen ? '▾' : '▸')),
    html(owner.depth === 1 ? 'strong' : 'span', {class: `code ${isBad ? 'bad' : ''}`}, labelOf(owner)),
    remark && html('span', {class: 'quiet'}, ` ${remark}`)),
  cycles > 0 && html('td', {class: `number ${owner.growing ? 'bad' : ''}`, title: owner.history?.map(size).join(', ') ?? ''},
    Boolean(owner.change_bytes) && change(owner.change_bytes)),
  html('td', {class: 'number'}, size(owner.bytes)),
  html('td', {class: 'number spare share', style: `--share:${100 * owner.bytes / (owners[0].bytes || 1)}%`}, percent(owner.bytes, owners[0].bytes)),
  html('td', {class: 'number spare'}, number(owner.blocks)),
  report.tracked && html('td', {class: 'number links'}, groupLinks(owner)));
  return Object.assign(row, {owner, activate: () => toggleOwner(owner)});
}

function restRow(owner, rest) {
  const activate = () => {
    tree.shown.set(owner, 4 * Math.max(tree.shown.get(owner), FIRST_CHILDREN / 2));
    drawOwners(rest[0]);
  };
  const row = ownerRow({label: 'Show more', above: owner, depth: owner.depth + 1, children: [], groups: [],
    ...Object.fromEntries(['bytes', 'blocks', 'change_bytes'].map(key => [key, sum(rest, key)]))}).cloneNode(true);
  return Object.assign(fill(row, {class: 'owner rest', click: activate}, []), {owner: {above: owner, children: []}, activate});
}

function rowsBelow(owner) {
  if (!tree.shown.has(owner)) return [];
  const children = isOnTheWay(owner) ? owner.children.filter(child => tree.ways.has(child)) : owner.children;
  const count = tree.shown.get(owner) + (children.length === tree.shown.get(owner) + 1), rest = children.slice(count);
  return [...children.slice(0, count).flatMap(child => [ownerRow(child), ...rowsBelow(child)]), ...rest.length ? [restRow(owner, rest)] : []];
}

// The tree is one tab stop, and the arrows move within it.
function drawOwners(focused, options) {
  const rows = rowsBelow(owners[0]);
  byId('owner-rows').replaceChildren(...rows);
  const row = rows.find(({owner}) => owner === focused) ?? rows[0];
  if (row) row.tabIndex = 0;
  if (focused) row?.focus(options);
}

function moveInOwners(event) {
  const rows = [...byId('owner-rows').children], row = event.target.closest('tr'), {owner} = row, isOpen = tree.shown.has(owner);
  const act = {
    ArrowDown: () => row.nextSibling?.focus(),
    ArrowUp: () => row.previousSibling?.focus(),
    ArrowRight: () => isOpen ? row.nextSibling?.focus() : row.activate(),
    ArrowLeft: () => isOpen ? row.activate() : rows.find(other => other.owner === owner.above)?.focus(),
    Home: () => rows[0].focus(),
    End: () => rows.at(-1).focus(),
    Enter: row.activate,
    z: () => owner.label && zoomMap(owner),
    g: () => owner.groups?.length && revealGroup(owner.groups[0]),
  }[event.key];
  if (!act || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  act();
}

function openPathTo(owner) {
  byId('owners-search').value = '';
  if (tree.ways) findOwners();
  for (const step of pathTo(owner).slice(1))
    tree.shown.set(step.above, Math.max(tree.shown.get(step.above) ?? FIRST_CHILDREN, step.above.children.indexOf(step) + 1));
}

function revealOwner(owner) {
  openPathTo(owner);
  tree.current = owner;
  drawOwners(owner);
  document.activeElement.scrollIntoView({block: 'center'});
}

// The link from an opened group of the leak table to its owner.
function ownerLink({owner}) {
  if (!owner?.above) return [];
  return [html('h3', {}, 'Owner of one of these blocks'), html('div', {class: 'code'}, pathText(owner), ' ',
    html('button', {class: 'to-owner', click: () => revealOwner(owner)}, 'Show in the owners'))];
}

function searchOwners(mostMatches) {
  Object.assign(tree, {mostMatches, current: null});
  findOwners();
  drawOwners();
}

function orderOwners() {
  for (const owner of owners) owner.children.sort(byWeight);
  searchOwners(FIRST_MATCHES);
}

byId('owners').hidden = byId('owners-link').hidden = !report.owners;
if (report.owners) {
  byId('owners-summary').textContent = visible(report.owners.summary.slice(1).join(' '));
  byId('owners-order').hidden = !cycles;
  byId('owners-order').value = cycles ? 'change' : 'bytes';
  byId('owner-columns').append(html('th', {class: 'label'}, 'Owner'), ...[
    cycles > 0 && ['Change', '', 'From the first snapshot to the last; red if it grew every time'],
    ['Retained', '', 'What would be lost without this owner'], ['Share', 'spare', 'Of all the bytes'],
    ['Blocks', 'spare', 'How many it retains'], report.tracked && ['Groups', 'links', 'The rows of the leak table that have blocks here'],
  ].filter(Boolean).map(([name, role, title]) => html('th', {class: `number ${role}`, title}, name)));
  byId('owners').append(...report.owners.notes.map(note => html('p', {class: 'note'}, note)));
  byId('owners-search').addEventListener('input', () => searchOwners(FIRST_MATCHES));
  byId('owners-more').addEventListener('click', () => searchOwners(4 * tree.mostMatches));
  byId('owners-order').addEventListener('change', orderOwners);
  byId('owner-rows').addEventListener('keydown', moveInOwners);
  orderOwners();
}
