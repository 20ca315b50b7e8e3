// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Numbers as the text report spells them.
'use strict';

/**
 * JSON.parse() would round a 64-bit integer, so one that long is made a string first.
 * @param {string} text
 * @returns {TraceReport | Diff}
 */
function parseResult(text) {
  const token = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
  return JSON.parse(text.replace(token, each => /^-?\d{16,}$/.test(each) ? `"${each}"` : each));
}

/** @param {number | string} number */
function spellCount(number) {
  return String(number).replace(/\B(?=(\d{3})+$)/g, ',');
}

/**
 * @param {number} count
 * @param {string} noun
 * @param {string} [plural]
 */
function spellMany(count, noun, plural = noun + 's') {
  return `${spellCount(count)} ${count === 1 ? noun : plural}`;
}

/**
 * As printf() does, an exact half goes to the even digit.
 * @param {number} number
 */
function threeDigits(number) {
  const isEvenHalf = /^\d\.\d[02468]50*e/.test(number.toExponential(40));
  return String(Number((isEvenHalf ? number * (1 - 1e-9) : number).toPrecision(3)));
}

const UNITS = ['ns', 'µs', 'ms', 's'];

/** @param {number | null} ns */
function spellTime(ns) {
  if (ns === null) return '–';
  let number = Number(ns), unit = 0;
  for (; unit < 3 && number >= 999.5; unit++) number /= 1000;
  return `${number < 999.5 ? threeDigits(number) : number.toFixed(0)} ${UNITS[unit]}`;
}

/**
 * A moment, with the digits that tell it from one a step away.
 * @param {number} ns
 * @param {number} step
 * @param {number} [scale] the largest that it is shown beside
 */
function spellOffset(ns, step, scale = ns) {
  const unit = Math.max(0, Math.min(3, Math.floor(Math.log10(Math.max(1, scale)) / 3)));
  const digits = Math.max(0, 3 * unit - Math.floor(Math.log10(Math.max(1, step))));
  return ns ? `${(ns / 1000 ** unit).toFixed(digits)} ${UNITS[unit]}` : '0';
}

/** @param {number} number */
function spellReal(number) {
  return number >= 99.5 ? spellCount(Math.round(number)) : threeDigits(number);
}

/** @param {number} share */
function spellShare(share) {
  if (share > 0 && share < 0.005) return '<1%';
  return share >= 0.995 && share < 1 ? '>99%' : `${spellCount(Math.round(100 * share))}%`;
}

// Controls, and what would turn the text around it.
const UNSEEN = /[^ -~\xa0-\u061b\u061d-\u200d\u2010-\u2027\u202f-\u2065\u206a-\uffff]/g;

/**
 * @param {unknown} value
 * @returns {string}
 */
function spellValue(value) {
  if (Array.isArray(value)) return `[${value.map(spellValue).join(', ')}]`;
  if (value && typeof value === 'object') return `{${spellValues({ ...value })}}`;
  return String(value).replace(UNSEEN,
    control => `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/**
 * @param {Record<string, unknown>} fields
 * @param {Record<string, string>} [labels]
 */
function spellValues(fields, labels = {}) {
  const names = new Map(Object.entries(labels));
  return Object.entries(fields)
    .map(([name, value]) => `${name}=${names.get(name) || spellValue(value)}`).join(' ');
}

/**
 * Durations fall into bands, four for each power of two.
 * @param {number} band
 */
function bandEdge(band) {
  return band < 8 ? band : (4 + band % 4) * 2 ** (Math.floor(band / 4) - 1);
}

/** @param {number[]} numbers */
function sum(numbers) {
  return numbers.reduce((total, number) => total + Number(number), 0);
}

/** @param {number[]} numbers */
function largest(numbers) {
  return numbers.reduce((most, number) => Math.max(most, number), 0);
}

/**
 * @param {number} number
 * @param {number} low
 * @param {number} high
 */
function clamp(number, low, high) {
  return Math.max(low, Math.min(high, number));
}
