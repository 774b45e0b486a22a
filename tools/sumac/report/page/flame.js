// The flame graph. A box is [name, bytes, blocks, lost, growth, variance, shares, child...]. A
// share is [rank, bytes, blocks, lost, growth, variance]: what one group has in the box, but in
// none of the box's children. Growth is net of what shrank, so a child's growth may exceed its
// parent's.

const GROWTH = 4, SHARES = 6, FIRST_CHILD = 7, BOX_HEIGHT = 20, THINNEST_BOX = 0.002, LETTER_WIDTH = 7, FEWEST_LETTERS = 6;
const childrenOf = box => box.slice(FIRST_CHILD);
const sharesOf = box => box[SHARES];
const MEASURES = [
  {name: 'Live bytes', at: 1, show: size},
  {name: 'Blocks', at: 2, show: value => counted(value, 'block')},
  {name: 'Lost bytes', at: 3, show: size},
  {name: 'Growth per cycle', at: GROWTH, show: value => `${change(perCycle(value))} per cycle`},
].filter(({at}) => at === 1 || weightOf(report.flame.callers_first, at) > 0);

let zoomPath = []; // the boxes from the root to the one that fills the width

const boxName = box => report.flame.names[box[0]] ?? 'all';

// A box's width. For growth it is at least the sum of its children's widths, so a box that shrank
// as a whole is as wide as what grew inside it.
function weightOf(box, at) {
  return at !== GROWTH ? box[at]
    : box.gains ??= Math.max(box[at], childrenOf(box).reduce((total, child) => total + weightOf(child, at), 0));
}

function boxColour(name) {
  let hash = 0;
  for (const character of name) hash = (hash * 31 + character.codePointAt(0)) % 9973;
  return `hsl(${12 + hash % 36} 85% ${70 + hash % 11}%)`;
}

// Shortens a name to fit. It keeps the last part, since neighbouring boxes often share a module or
// a namespace.
function boxLabel(name, pixels) {
  const letters = Math.floor((pixels - 6) / LETTER_WIDTH);
  if (name.length <= letters) return name;
  const last = name.slice(Math.max(name.lastIndexOf('+0x') + 1, name.lastIndexOf('::') + 2) * /\+0x|::/.test(name));
  if (last.length <= letters) return last;
  return letters < FEWEST_LETTERS ? '' : `${last.slice(0, letters - 1)}…`;
}

function zoomTo(path) {
  const hadFocus = byId('boxes').contains(document.activeElement);
  zoomPath = path;
  if (path.length === 1 && chosenBoxes.length) showAllGroups();
  drawFlame();
  if (hadFocus) byId('boxes').querySelector('[tabindex="0"]').focus({preventScroll: true});
}

function drawFlame() {
  const {at, show} = MEASURES[byId('measure').selectedIndex], words = searchWords();
  const root = zoomPath[0], whole = weightOf(zoomPath.at(-1), at) || 1, boxes = [];
  const pixels = byId('boxes').clientWidth;
  const amount = (box, {error}) => measured(show, box[at], show === size && error, error);
  const gains = box => perCycle(weightOf(box, at)) > perCycle(box[at]) ? `, net of ${change(perCycle(weightOf(box, at)))} that grew` : '';
  const describe = box => `${boxName(box)}: ${amount(box, amountsOf(box))}` + (at === GROWTH ? gains(box) : `, ${percent(box[at], root[at])}`);
  const say = text => { byId('flame-status').textContent = visible(text); };
  const hint = () => say(`${describe(zoomPath.at(-1))}. Click a box to zoom.`);
  let depth = 0;

  function add(path, left, width) {
    const box = path.at(-1), name = boxName(box), tell = () => say(describe(box));
    const matches = words.some(word => name.toLowerCase().includes(word));
    depth = Math.max(depth, path.length);
    const button = html('button', {
      class: `cut ${path.length < zoomPath.length ? 'above' : ''} ${matches ? 'match' : ''}`,
      style: `left:${100 * left}%;width:${100 * width}%;top:${BOX_HEIGHT * (path.length - 1)}px;` +
        `background:${boxColour(name)}`,
      tabindex: path.length === zoomPath.length ? 0 : -1, title: visible(describe(box)),
      click: () => zoomTo(path), mouseleave: hint, mouseenter: tell, focus: tell,
    }, boxLabel(name, width * pixels));
    boxes.push(Object.assign(button, {path}));
  }

  function addTree(path, left) {
    add(path, left, weightOf(path.at(-1), at) / whole);
    for (const child of childrenOf(path.at(-1)).sort((a, b) => weightOf(b, at) - weightOf(a, at))) {
      if (weightOf(child, at) / whole < THINNEST_BOX) break;
      addTree([...path, child], left);
      left += weightOf(child, at) / whole;
    }
  }

  for (let length = 1; length < zoomPath.length; length++) add(zoomPath.slice(0, length), 0, 1);
  addTree(zoomPath, 0);
  byId('boxes').replaceChildren(...boxes);
  byId('boxes').style.height = `${BOX_HEIGHT * depth}px`;
  byId('flame-reset').disabled = byId('flame-groups').disabled = zoomPath.length === 1;
  byId('flame-note').textContent = 'Each heap block is under the stack that allocated it, and not under its owner as in the table. ' +
    (at === GROWTH ? 'A box is as wide as what grew in it; its figure also counts what shrank. ' : '') +
    (isSearched() ? "The table's filter does not apply here." : '');
  hint();
}

// The graph is one tab stop, and the arrows move within it.
function moveInFlame(event) {
  const buttons = [...byId('boxes').children], {path} = event.target;
  const row = buttons.filter(button => button.path.length === path?.length);
  const next = {
    ArrowLeft: () => row[row.indexOf(event.target) - 1],
    ArrowRight: () => row[row.indexOf(event.target) + 1],
    ArrowUp: () => buttons.find(button => button.path.at(-1) === path.at(-2)),
    ArrowDown: () => buttons.find(button => button.path.at(-2) === path.at(-1)),
  }[event.key];
  if (!next || !path) return;
  event.preventDefault();
  next()?.focus();
}

const zoomOut = () => zoomTo([report.flame[byId('direction').value]]);

// Narrowing the table is a step in the browser's history, so that Back undoes it. The step's state
// has the graph's direction and the names of the boxes.
const historyState = () => ({direction: byId('direction').value, names: chosenBoxes.slice(1).map(box => box[0])});

function showGroupsOfBox() {
  clearSearch();
  chosenBoxes = zoomPath;
  history.pushState(historyState(), '');
  filterAgain();
  drawFlame();
  byId('groups').scrollIntoView();
  byId('under').focus({preventScroll: true});
}

function showAllGroups() {
  chosenBoxes = [];
  history.replaceState(historyState(), '');
  filterAgain();
}

// Following a link within the page adds a history step with no state, which must leave the table as
// it is.
function followHistory() {
  if (!history.state) history.replaceState(historyState(), '');
  const {direction, names} = history.state;
  const path = names.reduce((boxes, name) => boxes.concat(childrenOf(boxes.at(-1)).filter(box => box[0] === name)), [report.flame[direction]]);
  chosenBoxes = path.length > 1 ? path : [];
  if (chosenBoxes.length) [byId('direction').value, zoomPath] = [direction, path];
  else if (zoomPath[0] !== report.flame[byId('direction').value]) zoomPath = [report.flame[byId('direction').value]];
  drawTable();
  drawFlame();
}

byId('flame-status').classList.add('cut');
byId('measure').append(...MEASURES.map(({name}) => html('option', {}, name)));
for (const id of ['measure', 'direction']) byId(id).addEventListener('change', zoomOut);
byId('flame-reset').addEventListener('click', zoomOut);
byId('flame-groups').addEventListener('click', showGroupsOfBox);
byId('under').addEventListener('click', () => {
  zoomOut();
  byId('search').focus();
});
byId('boxes').addEventListener('keydown', moveInFlame);
byId('flame').addEventListener('keydown', event => event.key === 'Escape' && zoomOut());
byId('search').addEventListener('input', drawFlame);
byId('kind').addEventListener('change', drawFlame);
window.addEventListener('resize', drawFlame);
window.addEventListener('popstate', followHistory);
// When the user returns from another page, the browser restores the controls' values but fires no
// change event.
window.addEventListener('pageshow', () => setTimeout(() => (isFiltered() || byId('direction').selectedIndex || byId('measure').selectedIndex) && followHistory()));

