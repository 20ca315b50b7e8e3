// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The view of one kind of activity.
'use strict';

const LIST_LENGTH = 15;
const NO_SELECTION = { min: null, below: null, since: null, until: null, all: null };

/** The durations and the times that the lists are narrowed to. */
function selection() {
  return {
    min: numberParameter('min', 0), below: numberParameter('below', Infinity),
    since: numberParameter('since', 0), until: numberParameter('until', Infinity),
  };
}

/** @param {{duration_ns: number, offset_ns: number}} activity */
function isSelected(activity) {
  const { min, below, since, until } = selection();
  return activity.duration_ns >= min && activity.duration_ns < below &&
    activity.offset_ns >= since && activity.offset_ns < until;
}

/**
 * @param {Times} times
 * @returns {[string, number][]}
 */
function percentilesOf(times) {
  return [['min', times.min_ns], ['p50', times.p50_ns], ['p90', times.p90_ns],
    ['p99', times.p99_ns], ['p99.9', times.p999_ns], ['max', times.max_ns]];
}

/** @param {Kind} kind */
function histogram(kind) {
  const most = largest(kind.histogram.map(bar => bar.count)), { min, below } = selection();
  return html('div', { class: 'histogram' }, kind.histogram.map(bar => {
    const isChosen = below < Infinity && bar.from_ns >= min && bar.below_ns <= below;
    const own = { ...NO_SELECTION, min: bar.from_ns, below: bar.below_ns };
    const marks = percentilesOf(kind).slice(1, -1)
      .filter(([, ns]) => ns >= bar.from_ns && ns < bar.below_ns).map(([name]) => name);
    const row = html('a', {
      href: here(isChosen ? NO_SELECTION : own), 'aria-current': isChosen,
      'data-key': `bar${bar.from_ns}`,
    }, html('span', {}, `${spellTime(bar.from_ns)} – ${spellTime(bar.below_ns)}`),
    html('span', { class: 'track' },
      bar.count > 0 && html('i', { style: `width:max(2px,${70 * bar.count / most}%)` }),
      marks.join(' ')), html('span', {}, spellCount(bar.count)));
    row.addEventListener('click', event => {
      if (!event.shiftKey || below === Infinity) return;
      event.preventDefault();
      go({ ...own, min: Math.min(min, bar.from_ns), below: Math.max(below, bar.below_ns) });
    });
    const focus = (/** @type {Element | null} */ other) =>
      other instanceof HTMLElement && other.focus();
    onKeys(row, {
      ArrowUp: () => focus(row.previousElementSibling),
      ArrowDown: () => focus(row.nextElementSibling), Escape: () => go(NO_SELECTION),
    });
    return row;
  }));
}

/**
 * @param {TraceReport} report
 * @param {Band[]} bands
 */
function heatMap(report, bands) {
  const first = bands[0].band, last = bands[bands.length - 1].band;
  const step = Number(report.column_ns), columns = bands[0].counts.length;
  const most = largest(bands.map(band => largest(band.counts))), chosen = selection();
  const cells = (/** @type {number[]} */ [left, right, low, high]) => ({
    since: clamp(left, 0, columns - 1) * step, until: (clamp(right, 0, columns - 1) + 1) * step,
    min: bandEdge(clamp(low, first, last)), below: bandEdge(clamp(high, first, last) + 1),
    all: null,
  });
  const bandAt = (/** @type {number} */ ns) => {
    let band = first;
    while (band < last && bandEdge(band + 1) <= ns) band++;
    return band;
  };
  const box = [Math.floor(chosen.since / step),
    Math.min(columns, Math.ceil(chosen.until / step)) - 1,
    bandAt(chosen.min), bandAt(chosen.below - 1)];
  return chart(width => {
    const left = 52, height = 220, tall = (height - 6) / (last - first + 1);
    const axis = timeAxis(0, columns * step, left, width, height);
    const y = (/** @type {number} */ band) => height - (band - first) * tall;
    const area = (/** @type {number[]} */ [from, to, low, high]) => ({
      x: axis.x(from * step), y: y(high + 1), height: Math.max(0, y(low) - y(high + 1)),
      width: Math.max(0, axis.x((to + 1) * step) - axis.x(from * step)),
    });
    const drawing = svg('svg', {
      width, height: height + AXIS_HEIGHT, role: 'application', tabindex: 0, 'data-key': 'heat',
      'aria-label': 'Durations over time. The arrow keys select, and with Shift they widen that.',
    }, axis.lines, durationTicks(first, last, 8).map(tick => [
      svg('line', { class: 'grid', x1: left, x2: width, y1: y(tick.band), y2: y(tick.band) }),
      svg('text', { x: left - 6, y: y(tick.band) + 3, 'text-anchor': 'end' }, spellTime(tick.ns)),
    ]), lossMarks(report, axis.x, height), bands.map(({ band, counts }) => counts.map(
      (count, column) => count > 0 && svg('rect', {
        ...area([column, column, band, band]), class: 'mark', 'shape-rendering': 'crispEdges',
        'fill-opacity': 0.35 + 0.65 * Math.log(count) / Math.log(Math.max(2, most)),
      }))), chosen.below < Infinity && svg('rect', { ...area(box), class: 'selection' }));
    onDrag(drawing, dragged => go(cells([
      axis.time(dragged.left) / step, axis.time(dragged.right) / step,
      first + (height - dragged.bottom) / tall, first + (height - dragged.top) / tall,
    ].map(Math.floor))));
    const move = (/** @type {number} */ right, /** @type {number} */ up) =>
      (/** @type {KeyboardEvent} */ event) => {
        const [from, to, low, high] = box, moves = event.shiftKey ? 0 : 1;
        const moved = [from + right * moves, Math.max(to + right, from + right * moves),
          low + up * moves, Math.max(high + up, low + up * moves)];
        go(cells(chosen.below < Infinity ? moved : [0, columns, last, last]), true);
      };
    onKeys(drawing, {
      ArrowLeft: move(-1, 0), ArrowRight: move(1, 0), ArrowUp: move(0, 1), ArrowDown: move(0, -1),
      Escape: () => go(NO_SELECTION),
    });
    return drawing;
  });
}

/** @param {Cause} cause */
function spellCause(cause) {
  const { type, name, value } = cause;
  if (type === 'child') return `${value ? 'a' : 'time in the'} child ${name}`;
  if (type !== 'state') return `${name}=${value}${cause.or_more ? ' or more' : ''}`;
  return STATE_WORDS[name] + (value ? `, ${CULPRIT_WORDS[name]} ${value}` : '');
}

/** @param {Kind} kind */
function causesOf(kind) {
  if (kind.slow_share === null) return [note('They are too few to tell what sets any apart.')];
  const slowest = `the slowest ${spellShare(Math.max(0.01, kind.slow_share))}`;
  if (!kind.causes.length) return [html('p', {}, `Nothing in the trace sets ${slowest} apart.`)];
  return [
    html('p', {}, `What sets ${slowest} apart, from ${spellTime(kind.slow_from_ns)} on:`),
    html('ol', { class: 'causes' }, kind.causes.map(cause => html('li', {},
      html('strong', {}, spellCause(cause)),
      `: ${spellShare(cause.slow_share)} of them, `,
      `and ${spellShare(cause.rest_share)} of the rest`))),
  ];
}

/** @param {TraceReport} report */
function lacksOf(report) {
  return report.lacking.map(lack =>
    note(`To see ${lack.to_see}, also record `, html('code', {}, `-e '${lack.record}'`)));
}

/**
 * From p50 to p99, on a scale of logarithms that all rows share.
 * @param {Times} times
 * @param {number} least
 * @param {number} most
 */
function rangeBar(times, least, most) {
  const at = (/** @type {number} */ ns) =>
    96 * Math.log((Number(ns) + 1) / (least + 1)) / Math.log((most + 2) / (least + 1));
  return times.count > 0 && html('div', { class: 'track' }, html('i', {
    style: `margin-left:${at(times.p50_ns)}%;` +
      `width:max(4px,${at(times.p99_ns) - at(times.p50_ns)}%)`,
  }));
}

/**
 * @param {Times[]} all
 * @returns {[string, (row: Times) => Content, string?][]}
 */
function timeColumns(all) {
  const counted = all.filter(times => times.count);
  const least = Math.min(...counted.map(times => times.p50_ns));
  const most = largest(counted.map(times => times.p99_ns));
  return [
    ['p50', row => spellTime(row.p50_ns)], ['p90', row => spellTime(row.p90_ns), 'minor'],
    ['p99', row => spellTime(row.p99_ns)], ['Max', row => spellTime(row.max_ns), 'minor'],
    ['p50 to p99', row => rangeBar(row, least, most), 'wide name minor'],
  ];
}

/** @param {Split} split */
function fieldsOf(split) {
  const named = (split.groups || []).find(group => group.by);
  return Object.keys((named && named.by) || {}).map(name => name === '$comm' ? 'task name' : name)
    .join(', ').replace(/\$/g, '');
}

/**
 * It starts with what --by asked for, or else with the first cause.
 * @param {Kind} kind
 */
function splitCard(kind) {
  const splits = [kind, ...kind.splits].filter(fieldsOf);
  const cause = splits.find(each => kind.causes.some(other => other.name === fieldsOf(each)));
  const split = splits[numberParameter('by', -1)] || (!kind.groups && cause) || splits[0];
  const groups = (split && split.groups) || [];
  return split && card('By field',
    splits.length > 1 && html('div', { class: 'tools' }, splits.map((each, by) =>
      button(fieldsOf(each), { by }, { 'aria-pressed': String(each === split) }))),
    table(groups, [
      [fieldsOf(split), group => group.by ? Object.values(group.by).map(spellValue).join(', ') :
        '(other values)', 'text'],
      ['Count', group => spellCount(group.count)], ...timeColumns(groups),
    ]), leftOut(split.more_groups, 'faster groups', 'evring report --json has them.'));
}

/**
 * @param {TraceReport} report
 * @param {number} kindIndex
 */
function listCards(report, kindIndex) {
  const kind = report.kinds[kindIndex], length = Number(report.length_ns);
  const { min, below, since, until } = selection(), everything = kind.samples || [];
  const slowest = kind.slowest.filter(isSelected), step = (until - since) / 100;
  const samples = everything.filter(isSelected).sort((a, b) => b.duration_ns - a.duration_ns);
  const listed = parameter('all') ? samples : samples.slice(0, LIST_LENGTH);
  const began = (/** @type {{offset_ns: number}} */ each) =>
    spellOffset(each.offset_ns, length / 1e4, length);
  const values = (/** @type {Sample} */ sample) =>
    sample.values.map((name, at) => at % 2 || (name === 'host' && report.inputs.length < 2) ? '' :
      `${name}=${sample.values[at + 1]} `).join('');
  return [
    below < Infinity && html('div', { class: 'tools', role: 'status' },
      html('strong', {}, `Selected: ${spellTime(min)} to ${spellTime(below)}`, until < Infinity &&
        `, begun from ${spellOffset(since, step)} to ${spellOffset(until, step)}`),
      button('Clear', NO_SELECTION)),
    kind.slowest.length > 0 && card('The slowest', slowest.length ? table(slowest, [
      ['Took', slow => html('a', {
        href: address({ kind: kindIndex, activity: kind.slowest.indexOf(slow) }),
      }, spellTime(slow.duration_ns)), 'name'],
      ['Began at', began],
      ['Its task was', slow => slow.states.map(spellState).join(', ') || '–', 'text'],
      ['', slow => stateBar(slow.states), 'wide minor'],
    ]) : note(`None of the ${kind.slowest.length} slowest is in the selection.`)),
    kind.samples && card('Examples', samples.length ? table(listed, [
      ['Took', sample => spellTime(sample.duration_ns), 'name'], ['Began at', began],
      ['Fields', sample => html('span', { class: 'values', title: `Activity ${sample.activity}` },
        values(sample)), 'text'],
    ]) : note('No example is in the selection.'),
    listed.length < samples.length &&
      html('div', { class: 'tools' }, button(`Show all ${spellCount(samples.length)}`, { all: 1 })),
    everything.length < kind.count && note('To stay small, this page has ',
      `${spellCount(everything.length)} of the ${spellCount(kind.count)}, `,
      'and slow ones are likelier among them.')),
  ];
}

/** @param {Kind} kind */
function lossCaveat(kind) {
  return kind.may_lack_activities && html('p', { class: 'bad' }, 'Some may be lost, and long ',
    'ones are likelier to be, so these figures may be too low.');
}

/** @param {Kind} kind */
function outcomesOf(kind) {
  return Object.entries({
    complete: kind.count, failed: kind.failed, 'broken by loss': kind.broken_by_loss,
    "cut by the trace's ends": kind.cut_by_ends, 'never stopped': kind.never_stopped,
    'started again': kind.repeated_starts,
    'not stopped after longer than any other took': kind.overdue,
  }).filter(([, count], index) => count || !index)
    .map(([words, count]) => `${spellCount(count)} ${words}`).join(', ');
}

/**
 * @param {TraceReport} report
 * @param {number} index
 */
function kindView(report, index) {
  const kind = report.kinds[index], total = sum(kind.states.map(time => time.ns));
  const heading = [
    html('h1', {}, kind.kind, kind.until && html('span', { class: 'quiet' }, ` to ${kind.until}`)),
    html('p', { class: 'quiet' }, outcomesOf(kind)),
    lossCaveat(kind),
  ];
  if (!kind.count) return heading;
  return [
    ...heading,
    figures([...percentilesOf(kind), /** @type {[string, number]} */ (['mean', kind.mean_ns])]
      .map(([name, ns]) => [name, spellTime(ns)])),
    card('Why some were slow', causesOf(kind), total > 0 && [
      html('h3', {}, 'Over all of them, their tasks were'), stateBar(kind.states),
      legend(kind.states.map(time =>
        [time.state, `${STATE_WORDS[time.state]} ${spellShare(time.ns / total)}`])),
    ], lacksOf(report)),
    splitCard(kind),
    html('div', { class: 'pair' },
      card('How long they took', histogram(kind),
        note('Select a row to narrow the lists below. Shift adds more.')),
      card('Over time', kind.bands ?
        [heatMap(report, kind.bands), note('Drag, or use the arrow keys, to select a part.')] :
        note('To stay small, this page draws only the slowest kinds. Name this one with -e.'))),
    ...listCards(report, index),
  ];
}
