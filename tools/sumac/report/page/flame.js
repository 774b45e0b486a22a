
// The flame graph. A box is [name, bytes, blocks, lost, growth, child...].

const FIRST_CHILD = 5, BOX_HEIGHT = 20, THINNEST_BOX = 0.002;
const MEASURES = [
  {name: 'Live bytes', at: 1, show: size},
  {name: 'Blocks', at: 2, show: value => counted(value, 'block')},
  {name: 'Lost bytes', at: 3, show: size},
  {name: 'Growth per cycle', at: 4, show: value => `${size(value)} per cycle`},
].filter(({at}) => at === 1 || report.flame.callers_first[at] > 0);

let zoomPath = []; // the boxes from the root to the one that fills the width

const boxName = box => report.flame.names[box[0]] ?? 'all';

function boxColour(name) {
  let hash = 0;
  for (const character of name) hash = (hash * 31 + character.codePointAt(0)) % 9973;
  return `hsl(${12 + hash % 36} 85% ${70 + hash % 11}%)`;
}

function zoomTo(path) {
  zoomPath = path;
  drawFlame();
}

function drawFlame() {
  const {at, show} = MEASURES[byId('measure').selectedIndex], words = searchWords();
  const root = zoomPath[0], whole = zoomPath.at(-1)[at] || 1, boxes = [];
  const describe = box => `${boxName(box)}: ${show(box[at])}, ${percent(box[at], root[at])}`;
  const say = text => { byId('flame-status').textContent = visible(text); };
  const hint = () => say(`${describe(zoomPath.at(-1))}. Click a box to zoom.`);
  let depth = 0;

  function add(path, left, width) {
    const box = path.at(-1), name = boxName(box);
    const matches = words.some(word => name.toLowerCase().includes(word));
    depth = Math.max(depth, path.length);
    boxes.push(html('button', {
      class: `cut ${path.length < zoomPath.length ? 'above' : ''} ${matches ? 'match' : ''}`,
      style: `left:${100 * left}%;width:${100 * width}%;top:${BOX_HEIGHT * (path.length - 1)}px;` +
        `background:${boxColour(name)}`,
      title: describe(box), click: () => zoomTo(path), mouseleave: hint,
      mouseenter: () => say(describe(box)),
    }, width > 0.02 && name));
  }

  function addTree(path, left) {
    add(path, left, path.at(-1)[at] / whole);
    for (const child of path.at(-1).slice(FIRST_CHILD).sort((a, b) => b[at] - a[at])) {
      if (child[at] / whole < THINNEST_BOX) break;
      addTree([...path, child], left);
      left += child[at] / whole;
    }
  }

  for (let length = 1; length < zoomPath.length; length++) add(zoomPath.slice(0, length), 0, 1);
  addTree(zoomPath, 0);
  byId('boxes').replaceChildren(...boxes);
  byId('boxes').style.height = `${BOX_HEIGHT * depth}px`;
  hint();
}

const zoomOut = () => zoomTo([report.flame[byId('direction').value]]);

byId('flame-status').classList.add('cut');
byId('measure').append(...MEASURES.map(({name}) => html('option', {}, name)));
byId('measure').addEventListener('change', zoomOut);
byId('direction').addEventListener('change', zoomOut);
byId('search').addEventListener('input', drawFlame);
zoomOut();
