// What a group shows when it is opened: its parts, its holders, its id and its stack.

const PROBE_FLAGS = {gpu: ' --gpu', script: ' --lua'};

function linkName({field, class: name}) {
  return field && name && !field.startsWith(name) ? `${field} in ${name}` : field ?? name ?? 'block';
}

function chainList({root, root_field: rootField, root_offset: offset, chain, left_out: leftOut}) {
  if (!root && !chain.length) return 'Nothing points to it.';
  const note = text => Boolean(text) && html('span', {class: 'quiet'}, ` ${text}`);
  const links = chain.map(link => html('li', {title: withLine(link.file, link.line)},
    link.blocks > 1 && `${number(link.blocks)} × `,
    link.untracked ? `untracked ${linkName(link)}` : `${linkName(link)} from ${siteName(link)}`,
    note(link.line ? link.function : link.function && place(link)), note(!link.field && link.offset && `(pointer at +${link.offset})`)));
  if (leftOut) links.splice(1, 0, html('li', {class: 'quiet'}, `${number(leftOut)} more`));
  return html('ol', {class: 'chain code'},
    html('li', {}, html('strong', {}, root ?? 'nothing'), rootField ? ` → ${rootField}` : note(offset && `(pointer at +${offset})`)),
    links, html('li', {}, 'this'));
}

function othersList({others, other_kinds: kinds}) {
  const item = other => html('details', {},
    html('summary', {class: 'code'},
      [other.root, other.chain.findLast(link => link.field)?.field ?? other.root_field].filter(Boolean).join(' → '),
      html('span', {class: 'quiet'}, ` (${counted(other.pointers, 'pointer')})`)),
    chainList(other));
  return html('div', {}, others.map(item),
    kinds > others.length && html('div', {class: 'quiet'}, `and ${number(kinds - others.length)} more`));
}

// Selecting the text first leaves it ready for Ctrl+C if the browser refuses.
function copyId(group) {
  const shown = byId(`id-${group.rank}`), tell = text => { shown.nextSibling.textContent = text; };
  getSelection().selectAllChildren(shown);
  tell(document.execCommand('copy') ? 'Copied' : 'Press Ctrl+C');
}

function frameItem(frame, isOwn) {
  const address = frame.module === 'generated code' ? frame.module : addressOf(frame);
  const title = `${frame.function ?? ''}\n${frame.file ? withLine(frame.file, frame.line) : address}`;
  return html('li', {class: isOwn ? 'own' : frame.game ? '' : 'quiet', title},
    frame.short_function && `${frame.short_function} `,
    html('span', {class: frame.short_function ? 'quiet' : ''}, frame.file ? place(frame) : address));
}

function partsList(group) {
  const shown = 8, item = site => html('li', {title: withLine(site.file, site.line)},
    `${about(size(site.bytes), group.total_bytes_error)} of ${site.class ?? 'blocks'} from ${siteName(site)}`);
  return html('ul', {class: 'parts code'}, item(group), group.parts.slice(0, shown).map(item),
    group.parts.length > shown && html('li', {class: 'quiet'}, `and ${counted(group.parts.length - shown, 'more group')}`));
}

function heapsList({heaps}) {
  const shown = 8, item = heap => html('li', {}, `${measured(size, heap.bytes, heap.bytes_error)} in ${heap.name}`);
  return html('ul', {class: 'parts code'}, heaps.slice(0, shown).map(item),
    heaps.length > shown && html('li', {class: 'quiet'}, `and ${number(heaps.length - shown)} more`));
}

function detailRow(group) {
  const part = (title, content) => content ? [html('h3', {}, title), content] : [];
  const code = text => text && html('div', {class: 'code'}, text);
  const stack = group.stack.map((at, depth) => frameItem(report.frames[at], depth === group.own_frame));
  const facts = html('div', {},
    part(`${about(size(group.total_bytes), group.total_bytes_error)} in all`, group.parts.length && partsList(group)),
    part('Part of', group.folded_into && `Group ${group.folded_into}, which counts these bytes too`),
    part(group.holders?.root ? 'Held by' : 'Lost', group.holders && chainList(group.holders)),
    part('Also held by', group.holders?.other_kinds && othersList(group.holders)),
    part('Lost part', group.verdict === 'partly lost' &&
      `${measured(size, group.total_lost_bytes, group.total_lost_bytes_error)} in ` +
      about(counted(group.total_lost_blocks, 'block'), group.total_lost_bytes_error)),
    part("The library's own", group.library_own && 'A system library made these blocks for itself, so they do not count as lost.'),
    part('What it is', code(whatItIs(group))),
    part('Made for', group.script_caller && code(siteName(group.script_caller))),
    part('By heap', group.heaps?.length > 1 && heapsList(group)),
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

