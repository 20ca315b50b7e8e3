// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Drawing the view that the URL's fragment names.
'use strict';

const resultElement = /** @type {HTMLElement} */ (document.getElementById('result'));
const result = parseResult(resultElement.textContent || '');
const main = /** @type {HTMLElement} */ (document.querySelector('main'));
const nav = /** @type {HTMLElement} */ (document.querySelector('nav'));
/** @type {Map<string, number>} */
const scrolledTo = new Map();
let shownPlace = '';
let shownWidth = 0;

/** @returns {{tab: string, content: Part[]}} */
function currentView() {
  if ('changes' in result) return { tab: '#', content: diffView(result) };
  const index = numberParameter('kind', -1), kind = result.kinds[index];
  const activity = numberParameter('activity', -1);
  if (kind) {
    return { tab: '#view=kinds', content: kind.slowest[activity] ?
      activityView(kind, index, activity) : kindView(result, index) };
  }
  if (parameter('view') === 'kinds') return { tab: '#view=kinds', content: kindsView(result) };
  if (parameter('view') === 'flame') return { tab: '#view=flame', content: flameView(result) };
  return { tab: '#', content: overview(result) };
}

function tabs() {
  if ('changes' in result) return [['#', 'What changed']];
  return [['#', 'Overview'], ...result.kinds.length ? [['#view=kinds', 'Activities']] : [],
    ['#view=flame', 'Flame graph']];
}

/** @param {Element | null} before what had the focus */
function restoreFocus(before) {
  const key = before && before.getAttribute('data-key');
  const after = [...main.querySelectorAll('[data-key]')]
    .find(each => each.getAttribute('data-key') === key);
  if (after instanceof HTMLElement || after instanceof SVGElement) {
    after.focus({ preventScroll: true });
  }
  if (after instanceof HTMLInputElement && before instanceof HTMLInputElement) {
    after.setSelectionRange(before.selectionStart, before.selectionEnd);
  }
}

function render() {
  const place = ['view', 'kind', 'activity', 'change'].map(parameter).join();
  const focused = document.activeElement, scrolled = window.scrollY;
  undrawn.length = 0;
  const view = currentView();
  nav.replaceChildren(...tabs().map(([href, name]) =>
    html('a', { href, 'aria-current': href === view.tab && 'page' }, name)));
  main.replaceChildren();
  fill(main, {}, view.content);
  for (const draw of undrawn) draw();
  shownWidth = main.clientWidth;

  const heading = /** @type {HTMLElement} */ (main.querySelector('h1'));
  document.title = `${heading.textContent} · evring`;
  if (place === shownPlace) restoreFocus(focused);
  else if (shownPlace) fill(heading, { tabindex: -1 }, []).focus({ preventScroll: true });
  scrolledTo.set(shownPlace, scrolled);
  // Only an entry of the history that was shown before has a state.
  window.scrollTo(0, (place === shownPlace || history.state) && scrolledTo.get(place) || 0);
  history.replaceState('shown', '');
  shownPlace = place;
}

history.scrollRestoration = 'manual';
window.addEventListener('hashchange', render);
new ResizeObserver(() => requestAnimationFrame(() => {
  if (main.clientWidth !== shownWidth) render();
})).observe(main);
render();
