
// The heading, the totals, and the tables at the end.

function tile(title, value, note, isBad) {
  return html('div', {class: 'tile'}, html('span', {class: 'quiet'}, title),
    html('strong', {class: isBad ? 'bad' : ''}, value), html('span', {class: 'quiet'}, note));
}

function drawTiles({totals, snapshots, scan, estimated}) {
  const last = snapshots.at(-1), live = viewNamed('resident')?.parts.slice(0, 2);
  byId('tiles').append(
    cycles < 2 ? tile('Growing every cycle', 'unknown', 'needs 3 snapshots')
      : tile('Growing every cycle', about(change(totals.growing_bytes_per_cycle), estimated),
        `in ${counted(totals.growing_groups, 'group')}`, totals.growing_groups),
    scan === 'none' ? tile('Lost', 'unknown', 'not scanned')
      : tile('Lost', about(size(totals.lost_bytes), estimated), `in ${counted(totals.lost_blocks, 'block')}`,
        totals.lost_blocks),
    tile('Live', about(size(totals.bytes), estimated),
      `${margin(totals)} in ${about(counted(totals.blocks, 'block'), estimated)}`.trim()),
    tile('Process resident', size(last.resident_bytes), 
      live ? `${size(sum(live, 'bytes'))} of it in blocks` : `the heap has mapped ${size(last.mapped_bytes)}`));
  for (const [title, noun, {bytes, blocks, growing_bytes_per_cycle: growing}] of
    [['On the GPU', 'object', totals.gpu], ['Resident in mappings', 'mapping', totals.mapped]])
    if (blocks) byId('tiles').append(tile(title, size(bytes), growing ? `${change(growing)} every cycle` : `in ${counted(blocks, noun)}`, growing));
}

function addDetails(title, headings, rows) {
  if (!rows.length) return;
  const row = (tag, cells) => html('tr', {}, cells.map(cell => html(tag, {}, cell)));
  byId('details').append(html('h3', {}, title), html('div', {class: 'scroll'},
    html('table', {}, row('th', headings), rows.map(cells => row('td', cells)))));
}

const programName = visible(baseName(report.program));
document.title = `${programName}: Sumac report`;
byId('program').textContent = programName;
byId('about').textContent = visible(`Sumac report on ${counted(cycles + 1, 'snapshot')}: ` +
  `${counted(report.totals.blocks, 'live block')} ${report.scope}`);
drawTiles(report);
if (report.crash) byId('warnings').append(html('p', {class: 'code', style: 'white-space:pre-wrap'}, report.crash));
byId('warnings').append(...report.warnings.map(warning => html('p', {}, warning)));
if (report.first_view !== 'leaks') byId('warnings').after(byId(report.first_view));
byId('notes').append(...report.notes.map(note => html('li', {}, note)));
if (sum(report.suppressed, 'blocks'))
  byId('notes').append(html('li', {}, `Suppressions hid ${size(sum(report.suppressed, 'bytes'))} ` +
    `in ${counted(sum(report.suppressed, 'blocks'), 'block')}.`));
if (report.advice.length)
  byId('notes').append(html('li', {}, 'Some sites have no file and line. ',
    html('a', {href: '#details'}, 'These debug files would help.')));

addDetails('Debug files that would help', ['Module'], report.advice.map(advice => [advice]));
addDetails('Snapshots', ['', 'File', 'After', 'Bytes', 'Blocks', 'Resident', 'Allocations so far'],
  report.snapshots.map((snapshot, index) => [
    index + 1, snapshot.path, `${(snapshot.uptime_ms / 1000).toFixed(1)} s`, size(snapshot.bytes),
    number(snapshot.blocks), size(snapshot.resident_bytes), number(snapshot.allocations)]));
addDetails('Tags', ['Tag', 'Live', 'Peak', 'Budget'], report.tags.map(tag =>
  [tag.name, size(tag.bytes), size(tag.peak_bytes), tag.budget && size(tag.budget)]));
addDetails('Flags', ['', 'Label', 'After allocation'],
  report.flags.map((flag, index) => [index + 1, flag.label, number(flag.number)]));
addDetails('Suppressions', ['Rule', 'Bytes hidden', 'Blocks'],
  report.suppressed.map(rule => [rule.rule, size(rule.bytes), number(rule.blocks)]));
