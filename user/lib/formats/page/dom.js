// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Making elements, and the view's place in the URL. A trace's text only ever becomes a text node.
'use strict';

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
function fill(element, attributes, content) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== null && value !== undefined && value !== false) {
      element.setAttribute(name, String(value));
    }
  }
  for (const part of content.flat(2)) {
    if (part) element.append(typeof part === 'string' ? spellValue(part) : part);
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
function html(tag, attributes, ...content) {
  return fill(document.createElement(tag), attributes, content);
}

/**
 * @template {keyof SVGElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
function svg(tag, attributes, ...content) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, content);
}

/** @param {string} name */
function parameter(name) {
  return new URLSearchParams(location.hash.slice(1)).get(name);
}

/**
 * @param {string} name
 * @param {number} otherwise
 */
function numberParameter(name, otherwise) {
  const number = Number(parameter(name) || NaN);
  return Number.isFinite(number) && number >= 0 ? number : otherwise;
}

/**
 * @param {Place} place null takes a parameter away
 * @param {string} [base] the fragment to change
 */
function address(place, base = '') {
  const parameters = new URLSearchParams(base.slice(1));
  for (const [name, value] of Object.entries(place)) {
    if (value === null) parameters.delete(name);
    else parameters.set(name, String(value));
  }
  return `#${parameters}`;
}

/** @param {Place} changes */
function here(changes) {
  return address(changes, location.hash);
}

/**
 * Small steps, such as those of the keyboard, share one entry of the history.
 * @param {Place} changes
 * @param {boolean} [isSmall]
 */
function go(changes, isSmall = false) {
  const replaces = isSmall && history.state === 'small';
  history[replaces ? 'replaceState' : 'pushState'](isSmall ? 'small' : null, '', here(changes));
  render();
}

/**
 * What has a key keeps the focus when the view is drawn again.
 * @param {string} text
 * @param {Place} changes
 * @param {Attributes} [attributes]
 */
function button(text, changes, attributes = {}) {
  const element = html('button', { 'data-key': text, ...attributes }, text);
  element.addEventListener('click', () => go(changes));
  return element;
}

/**
 * @param {string} title
 * @param {Content[]} content
 */
function card(title, ...content) {
  return html('section', { 'aria-label': title }, html('h2', {}, title), ...content);
}

/** @param {Content[]} content */
function note(...content) {
  return html('p', { class: 'note' }, ...content);
}

/**
 * @param {number | undefined} count
 * @param {string} what
 * @param {string} remedy
 */
function leftOut(count, what, remedy) {
  return count ? note(`To stay small, this page leaves out ${spellCount(count)} ${what}. `,
    remedy) : null;
}

/** @param {[string, string][]} pairs */
function figures(pairs) {
  return html('dl', { class: 'figures' },
    pairs.map(([name, value]) => html('div', {}, html('dt', {}, name), html('dd', {}, value))));
}

/**
 * @template T
 * @param {T[]} rows
 * @param {[string, (row: T) => Content, string?][]} columns each with a heading and a class
 * @param {(row: T) => boolean} [isChosen]
 */
function table(rows, columns, isChosen = () => false) {
  const headings = columns.map(([name, , style]) => html('th', { class: style }, name));
  const body = rows.map(row => html('tr', { class: isChosen(row) && 'chosen' },
    columns.map(([, cell, style]) => html('td', { class: style }, cell(row)))));
  return html('div', { class: 'scroll' },
    html('table', {}, html('thead', {}, html('tr', {}, headings)), html('tbody', {}, body)));
}

/** @type {(() => void)[]} */
const undrawn = [];

/**
 * A chart is drawn once it is in the page, where its width is known.
 * @param {(width: number) => Element} draw
 */
function chart(draw) {
  const holder = html('div', {});
  undrawn.push(() => holder.append(draw(Math.max(100, holder.clientWidth))));
  return holder;
}
