// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The result that a page is given: that of --json, with more detail. docs/analysis.md has the rest.

/**
 * A number with over 15 digits is a string here.
 * @typedef {{provider: string, event: string, time: string | number, cpu: number | null,
 *   offset_ns: number, tid?: number, comm?: string, host?: string, level: number | null,
 *   fields: Record<string, unknown>, labels?: Record<string, string>, activity?: string,
 *   opcode?: number, stack?: string[], stack_symbols?: (string | null)[]}} TraceEvent
 * @typedef {{state: string, ns: number, by?: string | null, by_tid?: number | null}} StateTime
 * @typedef {{offset_ns: number, ns: number, kind: string, depth: number}} Child
 * @typedef {{events: TraceEvent[], lines: TraceEvent[], children: Child[], interrupts: Child[],
 *   states: (StateTime & {offset_ns: number})[], left_out: number}} Timeline
 * @typedef {{cpu: number, tasks: {tid: number, comm: string, ns: number}[], other_ns: number,
 *   unknown_ns: number, in_doubt: boolean}} CpuUse
 * @typedef {{duration_ns: number, offset_ns: number, time: string | number, activity: string,
 *   states: StateTime[], timeline?: Timeline, meanwhile: null | {events: TraceEvent[],
 *   also: {provider: string, event: string, count: number}[], cpus: CpuUse[], lost: number}}} Slow
 * @typedef {{offset_ns: number, duration_ns: number, activity: string, values: string[]}} Sample
 * @typedef {{band: number, counts: number[]}} Band
 * @typedef {{count: number, min_ns: number, p50_ns: number, p90_ns: number, p99_ns: number,
 *   p999_ns: number, max_ns: number, mean_ns: number}} Times
 * @typedef {{groups?: (Times & {by: Record<string, unknown> | null})[],
 *   more_groups?: number}} Split
 * @typedef {{type: string, name: string, value: string | null, or_more: boolean,
 *   slow_share: number, rest_share: number}} Cause
 * @typedef {Times & Split & {kind: string, until: string | null, total_ns: number, self_ns: number,
 *   failed: number, broken_by_loss: number, cut_by_ends: number, never_stopped: number,
 *   repeated_starts: number, overdue: number, may_lack_activities: boolean,
 *   splits: Split[], states: StateTime[],
 *   histogram: {from_ns: number, below_ns: number, count: number}[], slow_share: number | null,
 *   slow_from_ns: number, causes: Cause[], slowest: Slow[], bands?: Band[],
 *   samples?: Sample[]}} Kind
 * @typedef {{id: number, in: number, name: string, total: number, self: number}} Frame
 * @typedef {{total: number, more_frames: number, frames: Frame[]}} Tree
 * @typedef {{recorded: number, lost: number, may_lack_events: boolean, length_ns: number | null,
 *   began: string | null, column_ns: number, more_inputs: number, selection: string | null,
 *   inputs: {path: string, host: string | null, kernel: string | null,
 *     incomplete: string | null}[],
 *   losses: {from_ns: number, to_ns: number, count: number | null}[]}} Recording
 * @typedef {Recording & {kinds: Kind[], more_kinds: number, counts: number[], more_events: number,
 *   events: {name: string, count: number, counts: number[]}[], stacks: Tree, calls: Tree,
 *   failures: {count: number, errno: number, error: string | null, began_in: string,
 *     returned_by: string[]}[], more_failures?: number,
 *   main_kind: number | null, untimed?: number, lacking: {to_see: string, record: string}[],
 *   expected: {kind: string, statistic: string, comparison: string, bound: number,
 *     value: number | null, outcome: string}[]}} TraceReport
 * @typedef {{statistic: string, old: number | null, new: number | null, change: number | null,
 *   real: boolean}} Comparison
 * @typedef {{counts?: number[], bands?: Band[]}} Drawing
 * @typedef {Comparison & {name: string, by?: Record<string, unknown>, old_count: number,
 *   new_count: number, may_be_loss: boolean, percentiles: Comparison[], old_drawing: Drawing,
 *   new_drawing: Drawing}} Change
 * @typedef {{old: Recording, new: Recording, changes: Change[], more_changes: number}} Diff
 */

/**
 * @typedef {Node | string | null | false | undefined} Part
 * @typedef {Part | (Part | Part[])[]} Content
 * @typedef {Record<string, string | number | boolean | null | undefined>} Attributes
 * @typedef {Record<string, string | number | null>} Place
 */
