
// The owners as boxes within boxes, each with an area that is its share of the bytes or the growth.

const MAP_HEADING = 18, MAP_PADDING = 3, MAP_LEVELS = 4, SMALLEST_AREA = 120;
const NARROWEST_LABEL = 66, NARROWEST_FRAME = 110, AMOUNT_WIDTH = 70;
const MAP_HUES = [212, 150, 40, 275, 185, 95, 320, 245];

let mapTop = owners[0];

// An owner that shrank as a whole is as large as what grew inside it.
function areaOf(owner) {
  if (!ranksByChange()) return owner.bytes;
  return owner.gains ??= Math.max(owner.change_bytes, owner.children.reduce((total, child) => total + areaOf(child), 0));
}

// Lays out `areas`, which must be largest first, in strips along the shorter side. A strip takes
// another area as long as that brings its boxes closer to squares.
function squarify(areas, {x, y, width, height}) {
  const boxes = [];
  while (boxes.length < areas.length) {
    const side = Math.min(width, height), first = boxes.length;
    const worst = (total, last) => Math.max(areas[first] * (side / total) ** 2, (total / side) ** 2 / areas[last]);
    let end = first + 1, total = areas[first];
    while (end < areas.length && worst(total + areas[end], end) <= worst(total, end - 1)) total += areas[end++];
    const thickness = total / side, isColumn = width >= height;
    for (let along = 0; boxes.length < end;) {
      const length = areas[boxes.length] / thickness;
      boxes.push(isColumn ? {x, y: y + along, width: thickness, height: length} : {x: x + along, y, width: length, height: thickness});
      along += length;
    }
    if (isColumn) [x, width] = [x + thickness, width - thickness];
    else [y, height] = [y + thickness, height - thickness];
  }
  return boxes;
}

function hueOf(owner) {
  const root = pathTo(owner).find(step => step.depth && step.role !== 'shared') ?? owner;
  if (root.role === 'lost') return '4 70%';
  return ['more', 'shared'].includes(root.role) ? '40 8%' : `${MAP_HUES[root.above.children.indexOf(root) % MAP_HUES.length]} 55%`;
}

const amountOf = owner => ranksByChange() ? change(owner.change_bytes) : size(owner.bytes);

// Leaves out the program's name, and every root but the first of shared memory, since those would
// fill a small box.
function shortLabel({role, label, name}) {
  const text = role === 'sharers' ? name : label, program = baseName(report.program);
  return text.startsWith(`${program}+0x`) ? `global ${text.slice(program.length + 1)}` : text;
}

// Returns the owner and its heirs. An heir is a descendant with 98% of the owner's area. It shares
// the owner's box, or else headings would fill the map.
function heirsOf(owner) {
  const heirs = [owner], isHeir = child => child.role !== 'more' && areaOf(child) >= 0.98 * areaOf(owner);
  for (let heir; (heir = heirs.at(-1).children.find(isHeir));) heirs.push(heir);
  return heirs;
}

// The boxes of `parent`'s children. The room that they leave empty stands for the parent's own
// bytes.
function mapBoxes(parent, room, level) {
  const scale = room.width * room.height / areaOf(parent);
  const children = parent.children.filter(child => areaOf(child) * scale >= SMALLEST_AREA).sort((a, b) => areaOf(b) - areaOf(a));
  return squarify(children.map(child => areaOf(child) * scale), room).flatMap(({x, y, width, height}, index) => {
    const owner = children[index], heirs = heirsOf(owner), label = heirs.map(shortLabel).join(' → ');
    const inside = {x: x + MAP_PADDING, y: y + MAP_HEADING, width: width - 2 * MAP_PADDING - 1, height: height - MAP_HEADING - MAP_PADDING - 1};
    const nested = level < MAP_LEVELS && width > NARROWEST_FRAME && height > 3 * MAP_HEADING ? mapBoxes(heirs.at(-1), inside, level + 1) : [];
    const description = visible(`${pathText(heirs.at(-1))}: ${amountOf(owner)}`);
    const hasTwoLines = !nested.length && height >= 2 * MAP_HEADING;
    const hasAmount = hasTwoLines || width > AMOUNT_WIDTH + Math.min(label.length * LETTER_WIDTH, NARROWEST_FRAME);
    return [html('button', {
      class: hasTwoLines ? 'leaf' : '', title: description, 'aria-label': description, tabindex: level > 1 || width < NARROWEST_LABEL ? -1 : 0,
      style: `left:${x}px;top:${y}px;width:${width}px;height:${height}px;--hue:${hueOf(heirs.at(-1))};--level:${level}`,
      click: () => zoomMap(heirs.at(-1)),
    }, width > NARROWEST_LABEL && height >= MAP_HEADING && [html('span', {class: 'cut'}, label), hasAmount && html('b', {}, amountOf(owner))]), ...nested];
  });
}

function drawMap() {
  const map = byId('owners-map'), room = {x: 0, y: 0, width: map.clientWidth, height: map.clientHeight};
  const boxes = areaOf(mapTop) > 0 ? mapBoxes(mapTop, room, 1) : [];
  map.replaceChildren(...boxes.length ? boxes : [html('p', {class: 'quiet'}, ranksByChange() ? 'Nothing has grown here.' : 'It owns nothing else.')]);
  byId('owners-path').replaceChildren(...pathTo(mapTop).flatMap(step => [
    step.above ? ' → ' : '', html('button', {class: 'link code', click: () => zoomMap(step)}, step.above ? step.label : 'All')]),
  html('span', {class: 'quiet'}, ` ${amountOf(mapTop)}. A box's area is ${ranksByChange() ? 'what grew in it' : 'what it retains'}. Click one to zoom in, and to open it in the tree.`));
}

// Zooms the map in on an entry, and opens that entry in the tree. An entry with no children is
// shown among its siblings.
function zoomMap(owner) {
  const hadFocus = !byId('owner-rows').contains(document.activeElement);
  mapTop = owner.children.length ? owner : owner.above ?? owner;
  if (owner.above) openPathTo(owner);
  if (owner.children.length && !tree.shown.has(owner)) tree.shown.set(owner, FIRST_CHILDREN);
  tree.current = owner;
  drawMap();
  drawOwners(owner, {preventScroll: true});
  if (hadFocus) [...byId('owners-path').querySelectorAll('button')].at(-1).focus({preventScroll: true});
}

if (report.owners) {
  byId('owners-order').addEventListener('change', drawMap);
  byId('owners').addEventListener('keydown', event => event.key === 'Escape' && event.target.type !== 'search' && zoomMap(owners[0]));
  new ResizeObserver(drawMap).observe(byId('owners-map'));
  drawMap();
}
