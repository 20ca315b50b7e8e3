// SPDX-License-Identifier: GPL-2.0-only OR MIT
// One activity over time: its children, its task's states, interrupts, events and log lines.
'use strict';

const LANE = 20;
const MAX_DEPTH = 16;

/**
 * In order of time. An event's place in this list names it in the URL.
 * @param {Timeline} timeline
 */
function eventsOf(timeline) {
  return [...timeline.events, ...timeline.lines].sort((a, b) => a.offset_ns - b.offset_ns);
}

/**
 * @param {number} from
 * @param {number} to
 * @param {number} whole
 * @returns {Place}
 */
function zoomTo(from, to, whole) {
  const length = Math.round(clamp(to - from, Math.min(10, whole), whole));
  from = Math.round(clamp(from, 0, whole - length));
  return length < whole ? { from, to: from + length } : { from: null, to: null };
}

/** @param {Slow} slow */
function zoomOf(slow) {
  const whole = Number(slow.duration_ns), from = clamp(numberParameter('from', 0), 0, whole);
  const to = clamp(numberParameter('to', whole), from, whole), quarter = (to - from) / 4;
  const by = (/** @type {number} */ left, /** @type {number} */ right) =>
    zoomTo(from + left * quarter, to + right * quarter, whole);
  return { from, to, in: by(1, -1), out: by(-2, 2), left: by(-1, -1), right: by(1, 1) };
}

/**
 * Children that overlap get rows of their own.
 * @param {Child[]} children
 */
function rowsOf(children) {
  /** @type {Child[][]} */
  const rows = [];
  const sorted = [...children].sort((a, b) => a.depth - b.depth || a.offset_ns - b.offset_ns);
  let first = 0, depth = 0;
  for (const child of sorted) {
    if (child.depth !== depth) [first, depth] = [rows.length, child.depth];
    const isFree = (/** @type {Child} */ last) => last.offset_ns + last.ns <= child.offset_ns;
    const row = rows.slice(first).find(each => isFree(each[each.length - 1]));
    if (row) row.push(child);
    else rows.push([child]);
  }
  return rows;
}

/**
 * @typedef {{offset_ns: number, ns: number, text: string, style: Attributes}} Bar
 * @param {Kind} kind
 * @param {Slow} slow
 * @param {Timeline} timeline
 * @returns {{name: string, bars?: Bar[], events?: TraceEvent[]}[]}
 */
function lanesOf(kind, slow, timeline) {
  const whole = { offset_ns: 0, ns: Number(slow.duration_ns) }, style = { class: 'child' };
  const ofState = (/** @type {string} */ state) => ({ style: `fill:var(--${state})` });
  const ofChild = (/** @type {Child} */ child) =>
    ({ ...child, text: `${child.kind} ${spellTime(child.ns)}`, style });
  const base = slow.states.some(time => time.state === 'running') ? 'running' : 'unknown';
  return [
    { name: 'Activity', bars: [{ ...whole, text: `${kind.kind} ${spellTime(whole.ns)}`, style }] },
    ...rowsOf(timeline.children).slice(0, MAX_DEPTH)
      .map((row, index) => ({ name: index ? '' : 'Children', bars: row.map(ofChild) })),
    { name: 'Task', bars: slow.states.length ? [{ ...whole, text: '', style: ofState(base) },
      ...timeline.states.map(time =>
        ({ ...time, text: spellState(time), style: ofState(time.state) }))] : [] },
    { name: 'Interrupts', bars: timeline.interrupts.map(child =>
      ({ ...ofChild(child), style: ofState('interrupts') })) },
    { name: 'Events', events: timeline.events },
    { name: 'Log', events: timeline.lines },
  ].filter(lane => (lane.bars || lane.events || []).length);
}

/**
 * @param {Kind} kind
 * @param {Slow} slow
 * @param {Timeline} timeline
 * @param {Place} [elsewhere] where a click leads, if this is not the activity's own view
 */
function timelineChart(kind, slow, timeline, elsewhere) {
  const zoom = zoomOf(slow), lanes = lanesOf(kind, slow, timeline), events = eventsOf(timeline);
  const chosen = elsewhere ? -1 : numberParameter('event', -1), whole = Number(slow.duration_ns);
  const from = elsewhere ? 0 : zoom.from, to = elsewhere ? whole : zoom.to;
  return chart(width => {
    const left = 66, height = lanes.length * (LANE + 4) + 2;
    const axis = timeAxis(from, to, left, width - 4, height);
    const bar = (/** @type {Bar} */ each, /** @type {number} */ y) => {
      const x = axis.x(each.offset_ns), size = axis.x(each.offset_ns + each.ns) - x;
      return each.offset_ns <= to && each.offset_ns + each.ns >= from && svg('g', {},
        svg('rect', { ...each.style, x, y, width: Math.max(1, size), height: LANE, rx: 2 },
          svg('title', {}, each.text)), barLabel(each.text, x, y + 14, size));
    };
    const tick = (/** @type {TraceEvent} */ event, /** @type {number} */ y) => {
      const index = events.indexOf(event), style = timeline.lines.includes(event) ? 'line' : 'mark';
      const href = elsewhere ? address({ ...elsewhere, event: index }) : here({ event: index });
      return event.offset_ns >= from && event.offset_ns <= to && svg('a', { href, tabindex: -1 },
        svg('rect', { class: `event ${style} ${index === chosen ? 'chosen' : ''}`, rx: 2,
          x: axis.x(event.offset_ns) - 2, y: y + 2, width: 4, height: LANE - 4 }),
        svg('title', {}, `${nameOf(event)} ${spellValues(event.fields, event.labels)}`));
    };
    const drawing = svg('svg', {
      width, height: height + AXIS_HEIGHT, role: 'group', 'aria-label': 'Timeline',
      tabindex: elsewhere ? null : 0, 'data-key': 'timeline',
    }, axis.lines, lanes.map((lane, index) => {
      const y = 2 + index * (LANE + 4);
      return svg('g', { 'data-lane': lane.name }, svg('text', { x: 0, y: y + 14 }, lane.name),
        (lane.bars || []).map(each => bar(each, y)),
        (lane.events || []).map(each => tick(each, y)));
    }));
    if (elsewhere) return drawing;
    onDrag(drawing, box => {
      if (box.width > 4) go(zoomTo(axis.time(box.left), axis.time(box.right), whole));
    }, height);
    onKeys(drawing, {
      '+': () => go(zoom.in, true), '=': () => go(zoom.in, true), '-': () => go(zoom.out, true),
      ArrowLeft: () => go(zoom.left, true), ArrowRight: () => go(zoom.right, true),
      Escape: () => go({ from: null, to: null }),
    });
    return drawing;
  });
}
