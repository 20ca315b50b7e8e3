// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Axes, selecting with the pointer, and the charts that several views have.
'use strict';

const AXIS_HEIGHT = 20;

/** @type {Record<string, string>} */
const STATE_WORDS = {
  running: 'running', waiting: 'waiting for a CPU', sleeping: 'sleeping',
  interrupts: 'interrupts', unknown: 'unknown',
};

/** @type {Record<string, string>} */
const CULPRIT_WORDS = { waiting: 'behind', sleeping: 'woken by', interrupts: 'from' };

/**
 * 1, 2 or 5 times a power of ten.
 * @param {number} least
 */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find(factor => factor * power >= least) || 10);
}

/**
 * Time from left to right, with its lines down to a height.
 * @param {number} from
 * @param {number} to
 * @param {number} left
 * @param {number} width of the whole chart
 * @param {number} height
 */
function timeAxis(from, to, left, width, height) {
  const length = Math.max(1, to - from), room = width - left;
  const x = (/** @type {number} */ ns) => left + clamp((ns - from) / length, 0, 1) * room;
  const step = roundStep(Math.max(1, length / Math.max(2, room / 90)));
  const lines = svg('g', {});
  for (let i = 0, ns = Math.ceil(from / step) * step; ns <= to && i < 100; i++, ns += step) {
    const anchor = x(ns) > width - 30 ? 'end' : x(ns) < 30 ? 'start' : 'middle';
    lines.append(svg('line', { class: 'grid', x1: x(ns), x2: x(ns), y1: 0, y2: height + 3 }),
      svg('text', { x: x(ns), y: height + 15, 'text-anchor': anchor }, spellOffset(ns, step, to)));
  }
  const time = (/** @type {number} */ at) => from + clamp((at - left) / room, 0, 1) * length;
  return { x, time, lines };
}

/**
 * Round durations between two bands, at most so many.
 * @param {number} first
 * @param {number} last
 * @param {number} most
 */
function durationTicks(first, last, most) {
  /** @type {{ns: number, band: number}[]} */
  const ticks = [];
  for (let ns = 1; ns <= bandEdge(last + 1); ns = roundStep(ns * 1.5)) {
    let band = first;
    while (bandEdge(band + 1) <= ns) band++;
    band += (ns - bandEdge(band)) / (bandEdge(band + 1) - bandEdge(band));
    if (band >= first) ticks.push({ ns, band });
  }
  if (ticks.length < 2) return [first, last + 1].map(band => ({ ns: bandEdge(band), band }));
  const decades = ticks.filter(tick => String(tick.ns).startsWith('1'));
  const every = Math.ceil(decades.length / most);
  return ticks.length <= most ? ticks : decades.filter((_, index) => index % every === 0);
}

/**
 * @param {Recording} recording
 * @param {(ns: number) => number} x
 * @param {number} height
 */
function lossMarks(recording, x, height) {
  return recording.losses.map(loss => svg('rect', {
    class: 'loss', x: x(loss.from_ns) - 1, y: 0, width: x(loss.to_ns) - x(loss.from_ns) + 2, height,
  }, svg('title', {}, `${loss.count ? spellMany(loss.count, 'event') : 'Events'} lost here`)));
}

/**
 * Tell of each rectangle that is dragged out. A click gives one of no size.
 * @param {SVGSVGElement} drawing
 * @param {(box: DOMRect) => void} take
 * @param {number} [height] of all rectangles, if only their width counts
 */
function onDrag(drawing, take, height) {
  drawing.addEventListener('pointerdown', start => {
    if (start.button) return;
    const origin = drawing.getBoundingClientRect(), shown = svg('rect', { class: 'selection' });
    const boxTo = (/** @type {PointerEvent} */ end) => new DOMRect(
      Math.min(start.clientX, end.clientX) - origin.x,
      height ? 0 : Math.min(start.clientY, end.clientY) - origin.y,
      Math.abs(end.clientX - start.clientX), height || Math.abs(end.clientY - start.clientY));
    const follow = (/** @type {PointerEvent} */ event) => {
      const box = boxTo(event), isOver = event.type !== 'pointermove';
      drawing.append(fill(shown, { x: box.x, y: box.y, width: box.width, height: box.height }, []));
      if (!isOver) return;
      shown.remove();
      for (const type of types) window.removeEventListener(type, follow);
      if (event.type === 'pointerup') take(box);
    };
    const types = /** @type {const} */ (['pointermove', 'pointerup', 'pointercancel']);
    for (const type of types) window.addEventListener(type, follow);
  });
}

/**
 * @param {GlobalEventHandlers} element
 * @param {Record<string, (event: KeyboardEvent) => void>} actions by key
 */
function onKeys(element, actions) {
  element.addEventListener('keydown', event => {
    if (!actions[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    actions[event.key](event);
  });
}

/**
 * Events a second in each column. The last may be so short that it is joined to the one before.
 * @param {Recording} recording
 * @param {number[]} counts
 */
function rates(recording, counts) {
  const length = Number(recording.length_ns) + 1, step = Number(recording.column_ns);
  const columns = counts.map((count, index) =>
    ({ from: index * step, to: Math.min(length, (index + 1) * step), count }));
  const last = columns[columns.length - 1], before = columns[columns.length - 2];
  if (before && last.to - last.from < step / 2) {
    Object.assign(before, { to: last.to, count: before.count + last.count });
    columns.pop();
  }
  return columns.map(each => ({ ...each, rate: each.count / (each.to - each.from) * 1e9 }));
}

/**
 * @param {{from: number, to: number, height: number}[]} steps
 * @param {number} bottom
 * @param {string} style
 */
function stepArea(steps, bottom, style) {
  const path = steps.map(step => `H${step.from}V${bottom - step.height}H${step.to}`).join('');
  if (!steps.length) return null;
  return svg('path', { class: style, d: `M${steps[0].from} ${bottom}${path}V${bottom}` });
}

/**
 * @param {[Recording, number[], string][]} series each with its counts and its class
 */
function rateChart(series) {
  return chart(width => {
    const height = 120, left = 64;
    const all = series.map(([recording, counts]) => rates(recording, counts));
    const step = roundStep(Math.max(1e-3, largest(all.flat().map(each => each.rate))) / 3);
    const top = step * Math.max(1, Math.ceil(largest(all.flat().map(each => each.rate)) / step));
    const length = largest(series.map(([recording]) => Number(recording.length_ns)));
    const axis = timeAxis(0, length, left, width, height), scale = (height - 10) / top;
    const levels = Array.from({ length: Math.round(top / step) + 1 }, (_, index) => index * step);
    return svg('svg', {
      width, height: height + AXIS_HEIGHT, role: 'img', 'aria-label': 'Events a second, over time',
    }, axis.lines, levels.map(rate => [
      svg('line', { class: 'grid', x1: left, x2: width, y1: height - rate * scale,
        y2: height - rate * scale }),
      svg('text', { x: left - 6, y: height - rate * scale + 3, 'text-anchor': 'end' },
        rate >= 1e6 ? `${spellReal(rate / 1e6)}M/s` : `${spellReal(rate)}/s`),
    ]), series.map(([recording, , style], index) => [
      stepArea(all[index].map(each =>
        ({ from: axis.x(each.from), to: axis.x(each.to), height: each.rate * scale })),
      height, style), ...lossMarks(recording, axis.x, height),
    ]));
  });
}

/** @param {StateTime} time */
function spellState(time) {
  const who = [time.by, time.by_tid].filter(Boolean).join('-');
  return `${STATE_WORDS[time.state]} ${spellTime(time.ns)}` +
    (who ? ` (${CULPRIT_WORDS[time.state]} ${who})` : '');
}

/** @param {StateTime[]} states */
function stateBar(states) {
  const words = states.map(spellState).join(', ');
  return states.length > 0 &&
    html('div', { class: 'states', role: 'img', 'aria-label': words, title: words },
      states.map(time => html('i', { style: `flex:${time.ns};background:var(--${time.state})` })));
}

/** @param {[string, string][]} entries each a color's variable and its meaning */
function legend(entries) {
  return html('div', { class: 'legend' }, entries.map(([color, text]) =>
    html('span', {}, html('i', { style: `background:var(--${color})` }), text)));
}

/**
 * As much of a text as fits in a bar.
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {number} width
 */
function barLabel(text, x, y, width) {
  const fits = Math.floor((width - 8) / 6.6), letters = [...spellValue(text)];
  return fits > 3 && svg('text', { class: 'label', x: x + 4, y },
    letters.length > fits ? `${letters.slice(0, fits - 1).join('')}…` : text);
}
