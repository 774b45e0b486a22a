'use strict';
// What every part of the page uses. Text from the game only ever becomes a text node.

const report = JSON.parse(document.getElementById('data').textContent);
const cycles = report.snapshots.length - 1;

const byId = id => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity))
    if (child || child === 0) element.append(child instanceof Node ? child : visible(child));
  return element;
}

const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

// Control and formatting characters, such as those that reverse the text after them, are shown as
// escapes.
const visible = text => String(text).replace(/[\p{Cc}\p{Cf}]/gu,
  character => `\\u{${character.codePointAt(0).toString(16)}}`);

function size(bytes) {
  const units = ['B', 'KB', 'MB', 'GB', 'TB', 'PB', 'EB'];
  let unit = 0;
  for (; Math.abs(bytes) >= 1024; unit++) bytes /= 1024;
  // toFixed rounds a half up, but the text report rounds a half to even. This makes the two agree.
  if (unit && Math.abs(10 * bytes) % 2 === 0.5) bytes = Math.trunc(10 * bytes) / 10;
  return `${bytes.toFixed(unit ? 1 : 0)} ${units[unit]}`;
}

const change = bytes => (bytes > 0 ? '+' : '') + size(bytes);
const number = value => value.toLocaleString('en-US');
const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? '' : 's'}`;
// An estimate is marked, and its size is followed by its margin of error.
const about = (text, isEstimate) => (isEstimate ? '~' : '') + text;
const margin = error => error ? `±${size(Math.ceil(error))}` : '';
const measured = (show, bytes, error, isEstimate = error) => `${about(show(bytes), isEstimate)} ${margin(error)}`.trim();
const percent = (part, whole) => `${Math.round(100 * part / (whole || 1))}%`;
const sum = (items, key) => items.reduce((total, item) => total + item[key], 0);
const baseName = path => path.slice(path.lastIndexOf('/') + 1);
const withLine = (file, line) => line ? `${file}:${line}` : file;
const place = site => withLine(baseName(site.file), site.line);
const swatch = colour => html('span', {class: 'swatch', style: `background:${colour}`});
const addressOf = frame => `${frame.module ?? ''}+0x${frame.offset.toString(16)}`;
// A site with no line is better known by its function.
const siteName = site => (!site.line && site.function) || place(site);
const searchWords = () => byId('search').value.toLowerCase().split(/\s+/).filter(Boolean);
const SERIES_COLOURS = ['#d1392f', '#3a6ea5', '#d99114', '#3d9467', '#8b5fbf'];

function duration(seconds) {
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 2 : 1)} s`;
  const clock = new Date(1000 * (seconds % 3600)).toISOString().slice(14, 19);
  return seconds < 3600 ? clock.replace(/^0/, '') : `${Math.floor(seconds / 3600)}:${clock}`;
}

// The smallest step of an axis that is a round number of bytes, KB or MB, and covers `span` in 4
// steps.
function roundStep(span) {
  for (let unit = 1; ; unit *= 1024)
    for (const step of [1, 2, 5, 10, 20, 50, 100, 200, 512])
      if (4 * step * unit >= span) return step * unit;
}

// For an axis from `least` to `most` bytes, returns its grid lines and labels (`marks`), and a
// function that gives a value's height (`y`).
function byteAxis(least, most, {left, right, top, bottom}) {
  const step = roundStep(most - least), low = least / step, high = Math.ceil(most / step) || 1;
  const y = bytes => top + (bottom - top) * (high - bytes / step) / (high - low), marks = [];
  for (let tick = Math.ceil(low); tick <= high; tick++) {
    const at = y(tick * step);
    marks.push(svg('line', {x1: left, x2: right, y1: at, y2: at}),
      svg('text', {x: left - 8, y: at + 4, 'text-anchor': 'end'}, size(tick * step).replace('.0', '')));
  }
  return {y, marks};
}

function stackList(items) {
  const shown = 12, list = html('ol', {class: 'stack code'}, items.slice(0, shown));
  const more = html('button', {click: showAll}, `Show ${counted(items.length - shown, 'more frame')}`);
  function showAll() {
    list.replaceChildren(...items);
    fill(items[shown], {tabindex: -1}, []).focus();
  }
  if (items.length > shown) list.append(html('li', {}, more));
  return list;
}

