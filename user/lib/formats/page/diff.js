// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The view of a diff.
'use strict';

const DRAWN_CHANGES = 6;

/** @param {Change} change */
function subjectOf(change) {
  return change.by ? `${change.name} ${spellValues(change.by)}` : change.name;
}

/**
 * @param {Comparison} comparison
 * @param {number | null} value
 */
function spellCompared(comparison, value) {
  if (comparison.statistic === 'overdue') return spellShare(Number(value));
  return comparison.statistic === 'rate' ? `${spellReal(Number(value))}/s` : spellTime(value);
}

/** @param {Comparison} comparison */
function changeMark(comparison) {
  const { change } = comparison, isTime = comparison.statistic !== 'rate';
  const style = !comparison.real ? 'quiet' : isTime && (Number(change) > 0 ? 'bad' : 'good');
  if (!comparison.new) return html('strong', { class: style }, 'gone');
  return html('strong', { class: style }, change === null ? 'new' :
    `${change < 0 ? '−' : '+'}${spellCount(Math.round(Math.abs(100 * change)))}%`);
}

/**
 * Each side as shares of its own count, so that runs of any length compare.
 * @param {Change} change
 */
function distributionsChart(change) {
  const sides = [change.old_drawing.bands || [], change.new_drawing.bands || []];
  const numbers = sides.flat().map(band => band.band);
  const first = Math.max(0, Math.min(...numbers) - 1), last = largest(numbers) + 1;
  const shares = sides.map(bands => {
    const total = sum(bands.map(band => band.counts[0]));
    const counts = new Map(bands.map(band => [band.band, band.counts[0]]));
    return Array.from({ length: total ? last - first + 1 : 0 },
      (_, index) => (counts.get(first + index) || 0) / total);
  });
  return chart(width => {
    const height = 130, left = 40, top = largest(shares.flat());
    const x = (/** @type {number} */ band) =>
      left + (band - first) / (last - first + 1) * (width - left);
    const step = roundStep(top / 3), scale = (height - 10) / top;
    const levels = Array.from({ length: Math.floor(top / step) + 1 }, (_, index) => index * step);
    return svg('svg', {
      width, height: height + AXIS_HEIGHT, role: 'img', 'aria-label': 'Old and new durations',
    }, durationTicks(first, last, Math.max(2, width / 80)).map(tick => [
      svg('line', { class: 'grid', x1: x(tick.band), x2: x(tick.band), y1: 0, y2: height + 3 }),
      svg('text', { x: Math.min(x(tick.band), width - 22), y: height + 15,
        'text-anchor': 'middle' }, spellTime(tick.ns)),
    ]), levels.map(share => svg('text', { x: left - 6, y: height - share * scale + 3,
      'text-anchor': 'end' }, spellShare(share))),
    shares.map((side, index) => stepArea(side.map((share, band) => ({
      from: x(first + band), to: x(first + band + 1), height: share && Math.max(2, share * scale),
    })), height, index ? 'new' : 'old')));
  });
}

/**
 * @param {Diff} diff
 * @param {Change} change
 */
function changeCard(diff, change) {
  const isRate = change.statistic === 'rate', isTime = change.percentiles.length > 0;
  const what = isRate ? 'how often' : isTime ? 'how long' : 'how many never stopped';
  return card(`${subjectOf(change)}: ${what}`, isTime && distributionsChart(change),
    isRate && rateChart([[diff.old, change.old_drawing.counts || [], 'old'],
      [diff.new, change.new_drawing.counts || [], 'new']]),
    legend([['old', `Old: ${spellCount(change.old_count)}`],
      ['accent', `New: ${spellCount(change.new_count)}`]]),
    table(isTime ? change.percentiles : [change], [
      ['', each => each.statistic, 'name'], ['Old', each => spellCompared(each, each.old)],
      ['New', each => spellCompared(each, each.new)], ['Change', changeMark],
      ['', each => each.real ? 'real' : 'noise', 'name quiet'],
    ]),
    change.may_be_loss && html('p', { class: 'bad' }, 'Loss may have made it seem so.'));
}

/**
 * @param {Diff} diff
 * @param {Change[]} changes
 */
function changesTable(diff, changes) {
  return table(changes, [
    ['Change', changeMark], ['Of', change => change.statistic, 'name'],
    ['What', change => html('a', { href: address({ change: diff.changes.indexOf(change) }) },
      subjectOf(change)), 'text'],
    ['Old', change => spellCompared(change, change.old), 'minor'],
    ['New', change => spellCompared(change, change.new), 'minor'],
    ['Old count', change => spellCount(change.old_count), 'minor'],
    ['New count', change => spellCount(change.new_count), 'minor'],
  ]);
}

/** @param {Change | undefined} change */
function headline(change) {
  if (!change) return 'Nothing changed by more than noise';
  const subject = subjectOf(change), hasRisen = Number(change.new) > Number(change.old);
  if (change.statistic === 'overdue') return `${subject} hangs ${hasRisen ? 'more' : 'less'} often`;
  if (!change.old_count || !change.new_count) return `${subject} is ${hasRisen ? 'new' : 'gone'}`;
  const from = `from ${spellCompared(change, change.old)} to ${spellCompared(change, change.new)}`;
  return change.statistic === 'rate' ? `${subject} went ${from}` :
    `${subject} got ${hasRisen ? 'slower' : 'faster'}: ${change.statistic} went ${from}`;
}

/** @param {Change} change */
function isWorse(change) {
  return change.statistic !== 'rate' && change.old !== null && Number(change.new) > change.old;
}

/** @param {Diff} diff */
function diffView(diff) {
  const chosen = diff.changes[numberParameter('change', -1)];
  if (chosen) return [html('h1', {}, subjectOf(chosen)), changeCard(diff, chosen)];
  const real = diff.changes.filter(change => change.real);
  const others = diff.changes.filter(change => !change.real);
  const drawn = real.length ? real : others.filter(change => change.statistic !== 'rate');
  return [
    html('section', { class: 'finding' }, html('h1', {}, headline(real.find(isWorse) || real[0])),
      real.length > 0 && changesTable(diff, real)),
    html('div', { class: drawn.length > 1 && 'pair' },
      drawn.slice(0, DRAWN_CHANGES).map(change => changeCard(diff, change))),
    others.length > 0 && card('Within noise, or too few to tell', changesTable(diff, others)),
    leftOut(diff.more_changes, 'smaller changes', 'evring diff --json has them.'),
    html('div', { class: 'pair' }, card('Old', recordingFacts(diff.old)),
      card('New', recordingFacts(diff.new))),
  ];
}
