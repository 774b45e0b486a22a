// Which groups pass the search, the menu and the flame graph's box, and what they add up to.
//
// An entry is a group with the amounts that the table shows for it. Normally those are the amounts
// of the group and its parts. If the table is narrowed to a box, they are only what the group has
// in that box. `growth` is from the first snapshot to the last.

const KINDS = {
  all: () => true,
  growing: group => group.trend === 'growing',
  lost: group => group.total_lost_blocks > 0 && !group.library_own,
  held: group => group.verdict === 'held' || group.verdict === 'partly lost',
  library_own: group => group.library_own,
  gpu: group => group.memory === 'gpu',
  mapped: group => group.memory === 'mapped',
};

let chosenBoxes = []; // from the root of the flame graph to the box that the table is narrowed to

const isSearched = () => byId('kind').value !== 'all' || searchWords().length > 0;
const isFiltered = () => chosenBoxes.length > 0 || isSearched();
const growthOf = history => history.at(-1) - history[0];
const perCycle = growth => Math.trunc(growth / (cycles || 1));
const combinedError = (entries, key) => Math.ceil(Math.sqrt(entries.reduce((total, entry) => total + (entry[key] ?? 0) ** 2, 0)));

const wholeEntries = report.groups.map(group => ({
  group, bytes: group.total_bytes, blocks: group.total_blocks, history: group.total_history,
  growth: growthOf(group.total_history), lost: group.library_own ? 0 : group.total_lost_bytes,
  error: group.total_bytes_error, lostError: group.library_own ? 0 : group.total_lost_bytes_error,
  cycleError: group.total_bytes_per_cycle_error, blocksError: group.total_blocks_error,
}));

const wholeHeap = {
  bytes: report.totals.bytes, blocks: report.totals.blocks, lost: report.totals.lost_bytes,
  growth: growthOf(report.snapshots.map(snapshot => snapshot.bytes)),
  error: report.totals.bytes_error, lostError: report.totals.lost_bytes_error,
  cycleError: report.totals.bytes_per_cycle_error,
};

// Reads a flame graph's box or share, in which these amounts follow a name or a rank. The error of
// the bytes also bounds the error of the lost bytes.
function amountsOf([, bytes, blocks, lost, growth, variance]) {
  const error = Math.ceil(1.96 * Math.sqrt(variance));
  return {bytes, blocks, lost, growth, error, lostError: lost && error};
}

function entriesIn(box) {
  const sums = new Map();
  (function visit(at) {
    for (const share of sharesOf(at))
      sums.set(share[0], share.map((value, index) => index ? value + (sums.get(share[0])?.[index] ?? 0) : value));
    childrenOf(at).forEach(visit);
  })(box);
  return report.groups.filter(group => sums.has(group.rank)).map(group => ({group, ...amountsOf(sums.get(group.rank))}));
}

function hasWord(group, word) {
  group.words ??= [
    withLine(group.file, group.line), group.function, group.module, group.id, group.trend,
    group.verdict, holderOf(group), whatItIs(group), ...(group.heaps ?? []).map(heap => heap.name),
    ...(group.holders?.chain ?? []).flatMap(link => [place(link), link.class]),
  ].join('\n').toLowerCase();
  return group.words.includes(word) || group.stack.some(at => {
    const frame = report.frames[at];
    frame.words ??= [frame.function, frame.file && place(frame), addressOf(frame)].join('\n').toLowerCase();
    return frame.words.includes(word);
  });
}

// No byte is in two entries: a search lists a folded group only if it does not list that group's
// owner.
function chosenEntries() {
  const words = searchWords(), isOfKind = KINDS[byId('kind').value];
  const passes = ({group}) => isOfKind(group) && words.every(word => hasWord(group, word));
  if (chosenBoxes.length) return entriesIn(chosenBoxes.at(-1)).filter(passes);
  const passed = wholeEntries.filter(passes), ranks = new Set(passed.map(({group}) => group.rank));
  return passed.filter(({group}) => !group.folded_into || (words.length && !ranks.has(group.folded_into)));
}

const entriesOf = (memory, entries) => entries.filter(({group}) => group.memory === memory);

function totalOf(entries) {
  return Object.fromEntries([
    ...['bytes', 'blocks', 'lost', 'growth'].map(key => [key, sum(entries, key)]),
    ...['error', 'lostError', 'cycleError'].map(key => [key, combinedError(entries, key)]),
  ]);
}

// The heap's totals under the current filter. They include groups that the file leaves out, except
// with a search or the menu, which can test only the groups in the file.
function chosenHeap(entries) {
  if (isSearched()) return totalOf(entriesOf('heap', entries));
  return chosenBoxes.length ? amountsOf(chosenBoxes.at(-1)) : wholeHeap;
}

