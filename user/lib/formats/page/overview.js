// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The first view: the main finding, and what was recorded.
'use strict';

const LISTED_EVENTS = 10;
const LISTED_LINES = 3;

/** @param {TraceReport} report */
function nothingFound(report) {
  if (!report.recorded && report.selection) {
    return html('section', { class: 'finding' }, html('h1', {}, 'No event is selected'),
      html('p', {}, 'Widen ', html('code', {}, report.selection), ', or leave it out.'));
  }
  return html('section', { class: 'finding' },
    html('h1', {}, report.recorded ? 'There is nothing to time in this trace' :
      'This trace has no events'),
    html('p', {}, report.recorded > 0 && (report.untimed ?
      'Its starts and stops have no time. ' : 'No start in it has its stop. '),
      'Record one of these next:'),
    html('dl', { class: 'fields' }, [
      ["A driver's calls", "evring record -e 'func:MODULE:*' -- COMMAND"],
      ['Block requests', "evring record -e 'block:block_rq_*' -- COMMAND"],
      ['System calls', 'evring record --follow -e syscall -- COMMAND'],
      report.recorded ? ['Or pair two of its events', 'evring report --span A..B --key FIELDS'] :
        ['See what else there is', 'evring list'],
    ].map(([what, command]) => [html('dt', {}, what), html('dd', {}, html('code', {}, command))])),
    lacksOf(report));
}

/**
 * The gravest first.
 * @param {TraceEvent[]} lines
 */
function logLines(lines) {
  const sorted = [...lines].sort((a, b) => (a.level || Infinity) - (b.level || Infinity));
  return [
    ...sorted.slice(0, LISTED_LINES).map(line => html('p', { class: 'values' },
      html('span', { class: 'bad' }, nameOf(line)), ' ', spellValues(line.fields, line.labels))),
    lines.length > LISTED_LINES && note('More lines were logged inside it.'),
  ];
}

/** @param {TraceReport} report */
function finding(report) {
  if (report.main_kind === null) return nothingFound(report);
  const index = report.main_kind, kind = report.kinds[index], slow = kind.slowest[0];
  const place = { kind: index, activity: 0 }, times = kind.max_ns / Math.max(1, kind.p50_ns);
  const slowest = [`${kind.count > 1 ? 'The slowest ' : ''}${kind.kind} took `,
    html('span', { class: 'whole' }, spellTime(kind.max_ns))];
  return html('section', { class: 'finding' },
    html('h1', {}, kind.overdue ? `${spellCount(kind.overdue)} ${kind.kind} had not stopped` :
      slowest),
    kind.overdue > 0 && kind.count > 0 &&
      html('p', {}, 'That is after longer than any other took. ', slowest, '.'),
    lossCaveat(kind),
    kind.count > 1 && html('p', { class: 'quiet' }, times >= 1.5 ?
      `That is ${spellReal(times)} times the median of ${spellTime(kind.p50_ns)}` :
      `The median is ${spellTime(kind.p50_ns)}`, `, among ${spellCount(kind.count)}.`),
    slow && slow.timeline && [timelineChart(kind, slow, slow.timeline, place), stateLegend(slow),
      ...logLines(slow.timeline.lines)],
    kind.causes.length > 0 && causesOf(kind),
    html('p', {}, slow && [html('a', { href: address(place) }, 'Look inside it'), ' · '],
      html('a', { href: address({ kind: index }) }, `All of ${kind.kind}`)));
}

/** @param {TraceReport} report */
function boundsCard(report) {
  const spell = (/** @type {string} */ statistic, /** @type {number | null} */ value) =>
    /^count$/i.test(statistic) && value !== null ? spellCount(value) : spellTime(value);
  return report.expected.length > 0 && html('section', {
    class: report.expected.some(bound => bound.outcome !== 'met') && 'alarm',
  }, html('h2', {}, 'Expected'), table(report.expected, [
    ['Bound', bound => [bound.kind, bound.statistic, bound.comparison,
      spell(bound.statistic, bound.bound)].join(' '), 'text'],
    ['Found', bound => spell(bound.statistic, bound.value)],
    ['Outcome', bound => html('strong', { class: bound.outcome === 'met' ? 'good' : 'bad' },
      bound.outcome)],
  ]));
}

/** @param {TraceReport} report */
function failuresCard(report) {
  const listed = report.failures.slice(0, parameter('failures') ? Infinity : 5);
  return listed.length > 0 && card('Calls that failed', table(listed, [
    ['Error', failure => html('strong', {}, failure.error || `errno ${failure.errno}`), 'name'],
    ['Count', failure => spellCount(failure.count)],
    ['Began in', failure => failure.began_in, 'text'],
    ['Returned by', failure => failure.returned_by.join(', '), 'text'],
  ]), listed.length < report.failures.length && html('div', { class: 'tools' },
    button(`Show all ${report.failures.length}`, { failures: 1 })),
  leftOut(report.more_failures, 'more', 'evring report --json has them.'));
}

/**
 * @param {TraceReport} report
 * @param {number} limit
 */
function kindsTable(report, limit) {
  const kinds = [...report.kinds].sort((a, b) => b.self_ns - a.self_ns).slice(0, limit);
  return [
    table(kinds, [
      ['Kind', kind => html('a', { href: address({ kind: report.kinds.indexOf(kind) }) },
        kind.kind), 'text'],
      ['Count', kind => [spellCount(kind.count), kind.overdue > 0 &&
        html('span', { class: 'bad' }, ` + ${spellCount(kind.overdue)} not stopped`)]],
      ['Total', kind => spellTime(kind.total_ns), 'minor'],
      ['Self', kind => spellTime(kind.self_ns), 'minor'], ...timeColumns(kinds),
    ]),
    kinds.length < report.kinds.length ?
      html('p', {}, html('a', { href: '#view=kinds' }, `All ${report.kinds.length} kinds`)) :
      leftOut(report.more_kinds, 'faster kinds', 'Name them with -e.'),
  ];
}

/** @param {Recording} recording */
function recordingFacts(recording) {
  const hasLoss = recording.lost > 0 || recording.losses.length > 0;
  return [
    figures([['Events', spellCount(recording.recorded)],
      ['Lost', hasLoss && !recording.lost ? 'some' : spellCount(recording.lost)],
      ['Length', spellTime(recording.length_ns)],
      ['Began', recording.began ? recording.began.replace('T', ' ').replace('Z', ' UTC') : '–']]),
    ...recording.inputs.map(input => html('p', {}, html('code', {}, input.path),
      input.host && [' from ', html('strong', {}, input.host)],
      input.kernel && `, on Linux ${input.kernel}`,
      input.incomplete &&
        html('span', { class: 'bad' }, `. It is incomplete: ${input.incomplete}`))),
    recording.selection && html('p', {}, 'Only the events of ',
      html('code', {}, recording.selection), ' are counted.'),
    leftOut(recording.more_inputs, 'more inputs', ''),
  ];
}

/** @param {TraceReport} report */
function recordingCard(report) {
  const chosen = report.events[numberParameter('events', -1)];
  const listed = report.events.slice(0, parameter('more') ? Infinity : LISTED_EVENTS);
  const name = (/** @type {TraceReport['events'][0]} */ each) => html('a', {
    href: here({ events: each === chosen ? null : report.events.indexOf(each) }),
    'data-key': `events${report.events.indexOf(each)}`, 'aria-current': each === chosen,
  }, each.name);
  return card('What was recorded', recordingFacts(report), !!report.length_ns && [
    html('h3', {}, `${chosen ? chosen.name : 'Events'} a second`),
    rateChart([[report, (chosen || report).counts, 'new']]),
    report.losses.length > 0 && legend([['bad', 'Events were lost here']]),
  ], listed.length > 0 && table(listed, [
    ['Event', name, 'text'], ['Count', each => spellCount(each.count)],
    ['', each => html('div', { class: 'track' },
      html('i', { style: `width:max(2px,${100 * each.count / listed[0].count}%)` })), 'wide minor'],
  ], each => each === chosen), listed.length < report.events.length ?
    html('div', { class: 'tools' }, button(`Show ${report.events.length} events`, { more: 1 })) :
    leftOut(report.more_events, 'rarer events', 'evring top has them.'));
}

/** @param {TraceReport} report */
function overview(report) {
  return [
    boundsCard(report), finding(report), failuresCard(report),
    report.kinds.length > 0 && card('Activities', kindsTable(report, 8)), recordingCard(report),
  ];
}

/** @param {TraceReport} report */
function kindsView(report) {
  return [html('h1', {}, 'Activities'), card('By self time', kindsTable(report, Infinity))];
}
