
// The heading, the totals, and the tables at the end.

function tile(title, value, note, isBad) {
  return html('div', {class: 'tile'}, html('span', {class: 'quiet'}, title),
    html('strong', {class: isBad ? 'bad' : ''}, value), html('span', {class: 'quiet'}, note));
}

function growingOf(entries) {
  const growing = entries.filter(({group}) => group.trend === 'growing');
  return {bytes: growing.reduce((total, {growth}) => total + perCycle(growth), 0), groups: growing.length,
    error: combinedError(growing, 'cycleError')};
}

// A game that was never tracked has no groups, and its totals are those of the owners.
function drawOwnerTiles() {
  const {totals} = report.owners, lost = owners[0].children.find(owner => ['lost', 'not reached'].includes(owner.role));
  const last = report.snapshots.at(-1);
  byId('tiles').replaceChildren(...[
    tile('Live', size(totals.bytes), `in ${counted(totals.blocks, 'block')}`),
    cycles && tile('Change', change(totals.change_bytes), 'since the first snapshot', owners[0].growing),
    tile('lost_bytes' in totals ? 'Lost' : 'Not reached', size(lost?.bytes ?? 0), `in ${counted(lost?.blocks ?? 0, 'block')}`, lost?.role === 'lost'),
    last.resident_bytes && tile('Process resident', size(last.resident_bytes), `the heap has mapped ${size(last.mapped_bytes)}`),
  ].filter(Boolean));
}

// Every tile but that of RSS follows the table's filter. `entries` are the entries that pass the
// filter.
function drawTiles(entries) {
  if (!report.tracked) return report.owners && drawOwnerTiles();
  const {totals, snapshots, scan} = report, filtered = isFiltered(), heap = chosenHeap(entries);
  const inHeap = entriesOf('heap', entries), last = snapshots.at(-1), live = viewNamed('resident')?.parts.slice(0, 2);
  const growing = filtered ? growingOf(inHeap)
    : {bytes: totals.growing_bytes_per_cycle, groups: totals.growing_groups, error: totals.growing_bytes_per_cycle_error};
  const lostGroups = filtered ? inHeap.filter(entry => entry.lost).length : totals.lost_groups;
  const named = (title, short = title) => filtered ? `${short}, filtered` : title;
  const note = (error, text) => `${margin(error)} in ${text}`.trim();
  byId('tiles').replaceChildren(
    cycles < 2 ? tile('Growing every cycle', 'unknown', 'needs 3 snapshots')
      : tile(named('Growing every cycle', 'Growing'), about(change(growing.bytes), heap.error),
        note(growing.error, counted(growing.groups, 'group')), growing.groups),
    scan === 'none' ? tile('Lost', 'unknown', 'not scanned')
      : tile(named('Lost'), about(size(heap.lost), heap.error), note(heap.lostError, counted(lostGroups, 'group')), lostGroups),
    tile(named('Live'), about(size(heap.bytes), heap.error), note(heap.error, about(counted(heap.blocks, 'block'), heap.error))),
    tile('Process resident', size(last.resident_bytes),
      live ? `${size(sum(live, 'bytes'))} of it in blocks` : `the heap has mapped ${size(last.mapped_bytes)}`));
  for (const [memory, title, noun] of [['gpu', 'On the GPU', 'object'], ['mapped', 'Resident in mappings', 'mapping']]) {
    if (!totals[memory].blocks) continue;
    const passed = entriesOf(memory, entries), {bytes, blocks} = filtered ? totalOf(passed) : totals[memory];
    const grows = filtered ? growingOf(passed).bytes : totals[memory].growing_bytes_per_cycle;
    byId('tiles').append(tile(named(title, memory === 'gpu' ? 'GPU' : 'Mappings'), size(bytes), grows ? `${change(grows)} every cycle` : `in ${counted(blocks, noun)}`, grows));
  }
}

function addDetails(title, headings, rows) {
  if (!rows.length) return;
  const row = (tag, cells) => html('tr', {}, cells.map(cell => html(tag, {}, cell)));
  byId('details').append(html('h3', {}, title), html('div', {class: 'scroll'},
    html('table', {}, row('th', headings), rows.map(cells => row('td', cells)))));
}

// The largest heaps, and the sum of the rest.
function heapRows(heaps) {
  const MOST = 50, shown = heaps.length > MOST ? MOST - 1 : MOST, rest = heaps.slice(shown);
  const others = {name: 'all others', count: sum(rest, 'count'), in_use_bytes: sum(rest, 'in_use_bytes'),
    span_bytes: sum(rest, 'span_bytes'), peak_span_bytes: rest.reduce((most, heap) => Math.max(most, heap.peak_span_bytes), 0)};
  return [...heaps.slice(0, shown), ...rest.length ? [others] : []].map(heap => [heap.name, number(heap.count),
    size(heap.in_use_bytes), size(heap.span_bytes), size(heap.peak_span_bytes), heap.limit && size(heap.limit)]);
}

const programName = visible(baseName(report.program));
document.title = `${programName}: Sumac report`;
byId('program').textContent = programName;
byId('about').textContent = visible(`Sumac report on ${counted(cycles + 1, 'snapshot')}` + (report.tracked
  ? `: ${about(counted(report.totals.blocks, 'live block'), report.totals.bytes_error)} ${report.scope}` : ' of a game that was not tracked'));
for (const id of report.tracked ? [] : ['growth', 'notes', 'groups', 'flame'])
  for (const element of document.querySelectorAll(`#${id}, nav [href="#${id}"]`)) element.hidden = true;
if (report.without_owners) byId('details').append(html('p', {class: 'note'}, `${report.without_owners}.`));
if (report.crash) byId('warnings').append(html('p', {class: 'code crash'}, report.crash.trimEnd().split('\n').map(line => html('span', {}, line))));
const warnings = [...new Set([...report.tracked ? report.warnings : [], ...report.owners?.warnings.filter(text => !report.tracked || !text.startsWith('RSS')) ?? []])];
byId('warnings').append(...warnings.map(warning => html('p', {}, warning)));
if (report.first_view !== 'leaks' && (report.tracked || report.first_view !== 'owners')) byId('warnings').after(byId(report.first_view));
byId('notes').append(...report.notes.map(note => html('li', {}, note)));
if (sum(report.suppressed, 'blocks'))
  byId('notes').append(html('li', {}, `Suppressions hid ${size(sum(report.suppressed, 'bytes'))} ` +
    `in ${counted(sum(report.suppressed, 'blocks'), 'block')}.`));
const firstRss = size(report.snapshots.at(-1).resident_bytes), secondRss = viewNamed('resident')?.totals.resident_bytes;
if (secondRss && size(secondRss) !== firstRss)
  byId('resident').append(html('p', {class: 'note'},
    `RSS was ${firstRss} when the snapshot began. Its parts were measured a moment later, and add up to ${size(secondRss)}.`));
if (report.totals.library_own.lost_blocks)
  byId('notes').append(html('li', {}, `${size(report.totals.library_own.lost_bytes)} that system libraries made for ` +
    'themselves looks lost, and is not counted as lost.'));
if (report.advice.length)
  byId('notes').append(html('li', {}, 'Some sites have no file and line. ',
    html('a', {href: '#details'}, 'These debug files would help.')));

addDetails('Debug files that would help', ['Module'], report.advice.map(advice => [advice]));
const ifTracked = text => report.tracked ? text : 'not tracked';
addDetails('Snapshots', ['', 'File', 'After', 'Bytes', 'Blocks', 'Resident', 'Allocations so far'],
  report.snapshots.map((snapshot, index) => [
    index + 1, snapshot.path, `${(snapshot.uptime_ms / 1000).toFixed(1)} s`, ifTracked(about(size(snapshot.bytes), report.estimated)),
    ifTracked(about(number(snapshot.blocks), report.estimated)), size(snapshot.resident_bytes), ifTracked(number(snapshot.allocations))]));
addDetails('Heaps', ['Name', 'Heaps', 'In use', 'In spans', 'Highest peak of one', 'Limit of each'], heapRows(report.heaps ?? []));
addDetails('Tags', ['Tag', 'Live', 'Peak', 'Budget'], report.tags.map(tag =>
  [tag.name, size(tag.bytes), size(tag.peak_bytes), tag.budget && size(tag.budget)]));
addDetails('Flags', ['', 'Label', 'After allocation'],
  report.flags.map(flag => [flag.flag, flag.label, number(flag.number)]));
addDetails('Suppressions', ['Rule', 'Bytes hidden', 'Blocks'],
  report.suppressed.map(rule => [rule.rule, size(rule.bytes), number(rule.blocks)]));

followHistory();
