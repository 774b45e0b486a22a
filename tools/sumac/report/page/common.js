'use strict';
// What every part of the page uses. Text from the game only ever becomes a text node.

const report = JSON.parse(document.getElementById('data').textContent);
const cycles = report.snapshots.length - 1;
report.groups.forEach((group, index) => { group.rank = index + 1; });

const byId = id => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat())
    if (child || child === 0) element.append(child instanceof Node ? child : visible(child));
  return element;
}

const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

// Control characters, and those that reverse the text after them, are shown by number.
const visible = text => String(text).replace(/[\p{Cc}\p{Cf}]/gu,
  character => `\\u{${character.codePointAt(0).toString(16)}}`);

function size(bytes) {
  const units = ['B', 'KB', 'MB', 'GB', 'TB', 'PB', 'EB'];
  let unit = 0;
  for (; Math.abs(bytes) >= 1024; unit++) bytes /= 1024;
  return `${bytes.toFixed(unit ? 1 : 0)} ${units[unit]}`;
}

const change = bytes => (bytes > 0 ? '+' : '') + size(bytes);
const number = value => value.toLocaleString('en-US');
const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? '' : 's'}`;
// An estimate is marked, and its size is followed by its margin of error.
const about = (text, isEstimate) => (isEstimate ? '~' : '') + text;
const margin = ({bytes_error: error}) => error ? `±${size(error)}` : '';
const percent = (part, whole) => `${Math.round(100 * part / (whole || 1))}%`;
const sum = (items, key) => items.reduce((total, item) => total + item[key], 0);
const baseName = path => path.slice(path.lastIndexOf('/') + 1);
const withLine = (file, line) => line ? `${file}:${line}` : file;
const place = site => withLine(baseName(site.file), site.line);
const swatch = colour => html('span', {class: 'swatch', style: `background:${colour}`});
