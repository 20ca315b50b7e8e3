// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The view of one slow activity.
'use strict';

/** @param {{provider: string, event: string}} event */
function nameOf(event) {
  return `${event.provider}:${event.event}`;
}

/** @param {TraceEvent} event */
function taskOf(event) {
  return [event.comm, event.tid].filter(part => part !== undefined).join('-');
}

/** @param {TraceEvent} event */
function eventDetails(event) {
  const labels = new Map(Object.entries(event.labels || {})), symbols = event.stack_symbols || [];
  const fields = Object.entries(event.fields).map(([name, value]) =>
    [name, labels.has(name) ? `${labels.get(name)} (${spellValue(value)})` : spellValue(value)]);
  const context = Object.entries({
    time: event.time, host: event.host, cpu: event.cpu, task: taskOf(event) || null,
    activity: event.activity,
  }).filter(([, value]) => value !== undefined && value !== null);
  const stack = (event.stack || []).map((frame, index) =>
    [index ? '' : 'stack', symbols[index] || frame]);
  return html('dl', { class: 'fields values' }, [...fields, ...context, ...stack].map(
    ([name, value]) => [html('dt', {}, name), html('dd', {}, String(value))]));
}

/**
 * @param {TraceEvent[]} events
 * @param {(event: TraceEvent) => number} [indexOf] for those that can be chosen
 */
function eventTable(events, indexOf) {
  const chosen = numberParameter('event', -1);
  const isChosen = (/** @type {TraceEvent} */ event) => !!indexOf && indexOf(event) === chosen;
  const name = (/** @type {TraceEvent} */ event) => indexOf ? html('a', {
    href: here({ event: isChosen(event) ? null : indexOf(event) }),
    'data-key': `event${indexOf(event)}`, 'aria-expanded': String(isChosen(event)),
  }, nameOf(event)) : nameOf(event);
  return table(events, [
    ['After', event => spellTime(event.offset_ns)],
    ['CPU', event => event.cpu === null ? '' : String(event.cpu), 'minor'],
    ['Task', taskOf, 'name minor'],
    ['Event', event => [name(event), ' ', ['', 'start ', 'stop '][event.opcode || 0],
      isChosen(event) ? eventDetails(event) :
        html('span', { class: 'values quiet' }, spellValues(event.fields, event.labels))], 'text'],
  ], isChosen);
}

/** @param {CpuUse} use */
function cpuLine(use) {
  const parts = use.tasks.map(task =>
    `${task.tid ? `${task.comm}-${task.tid}` : 'idle'} ${spellTime(task.ns)}`);
  if (use.other_ns) parts.push(`others ${spellTime(use.other_ns)}`);
  if (use.unknown_ns) parts.push(`unknown ${spellTime(use.unknown_ns)}`);
  return html('p', {}, html('strong', {}, `CPU ${use.cpu} ran `), parts.join(', '),
    use.in_doubt && ' (some task switches are missing from the trace)');
}

/** @param {Slow} slow */
function meanwhileCard(slow) {
  const meanwhile = slow.meanwhile;
  return meanwhile && card('Meanwhile, on all CPUs', meanwhile.cpus.map(cpuLine),
    eventTable(meanwhile.events),
    meanwhile.also.length > 0 && note('Also: ', meanwhile.also.map(
      each => `${spellCount(each.count)} ${nameOf(each)}`).join(', ')));
}

/** @param {Slow} slow */
function stateLegend(slow) {
  return slow.states.length > 0 && legend(slow.states.map(time => [time.state, spellState(time)]));
}

/**
 * @param {Kind} kind
 * @param {Slow} slow
 */
function timelineCards(kind, slow) {
  const timeline = slow.timeline, zoom = zoomOf(slow);
  const command = [html('code', {}, `evring print --tree --activity ${slow.activity}`),
    ` on the same trace${kind.until ? ', with any --span of this report' : ''}.`];
  if (!timeline) {
    return [card('Timeline', stateBar(slow.states), stateLegend(slow),
      note('To stay small, this page has no timeline of it. See ', command))];
  }
  const events = eventsOf(timeline);
  const hidden = timeline.left_out + rowsOf(timeline.children).slice(MAX_DEPTH).flat().length;
  return [
    card('Timeline',
      html('div', { class: 'tools' }, button('Zoom in', zoom.in), button('Zoom out', zoom.out),
        button('Show all', { from: null, to: null }),
        html('span', { class: 'note' }, 'Drag to zoom, or use +, − and the arrow keys.')),
      timelineChart(kind, slow, timeline), stateLegend(slow),
      hidden > 0 && note(`To stay small, this leaves out or merges ${spellCount(hidden)} of `,
        'its events and stretches. See ', command, ' The log is in ',
        html('code', {}, 'evring print -e kmsg'), '.')),
    card('Events inside it', eventTable(
      events.filter(event => event.offset_ns >= zoom.from && event.offset_ns <= zoom.to),
      event => events.indexOf(event))),
  ];
}

/**
 * @param {Kind} kind
 * @param {number} kindIndex
 * @param {number} index
 */
function activityView(kind, kindIndex, index) {
  const slow = kind.slowest[index], lost = slow.meanwhile ? slow.meanwhile.lost : 0;
  const neighbour = (/** @type {string} */ text, /** @type {number} */ activity) =>
    kind.slowest[activity] &&
    [' · ', html('a', { href: address({ kind: kindIndex, activity }) }, text)];
  return [
    html('h1', {}, `${kind.kind} took `,
      html('span', { class: 'whole' }, spellTime(slow.duration_ns))),
    html('p', { class: 'quiet' }, `Slowest ${index + 1} of `,
      html('a', { href: address({ kind: kindIndex }) }, spellCount(kind.count)),
      `, from ${slow.time}`, neighbour('Slower', index - 1), neighbour('Faster', index + 1)),
    lost > 0 && html('p', { class: 'bad' }, `Up to ${spellMany(lost, 'event')} of this time `,
      'may be lost.'),
    ...timelineCards(kind, slow), meanwhileCard(slow),
  ];
}
