// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The flame graph, of stacks or of calls. Callers are above what they call.
'use strict';

const FRAME_HEIGHT = 20;

/**
 * @typedef {Frame & {caller?: FrameNode, callees: FrameNode[], link?: SVGAElement}} FrameNode
 * @param {Tree} tree
 * @returns {Map<number, FrameNode>} by id; 0 stands for all
 */
function linkFrames(tree) {
  /** @type {Map<number, FrameNode>} */
  const nodes = new Map();
  const all = { id: 0, in: -1, name: 'all', total: tree.total, self: 0 };
  for (const frame of [all, ...tree.frames]) {
    const node = { ...frame, caller: nodes.get(frame.in), callees: [] };
    if (node.caller) node.caller.callees.push(node);
    nodes.set(frame.id, node);
  }
  return nodes;
}

/**
 * @param {FrameNode} node
 * @param {(node: FrameNode) => boolean} isFound
 * @returns {number}
 */
function foundWithin(node, isFound) {
  return isFound(node) ? node.total : sum(node.callees.map(each => foundWithin(each, isFound)));
}

/**
 * Only one frame is a stop for the Tab key. The arrow keys lead to the others.
 * @param {FrameNode} node
 * @param {SVGAElement} link
 */
function leadArrows(node, link) {
  const siblings = node.caller ? node.caller.callees : [node], at = siblings.indexOf(node);
  const to = (/** @type {FrameNode | undefined} */ other) => () => {
    if (other && other.link) other.link.focus();
  };
  node.link = link;
  onKeys(link, {
    ArrowUp: to(node.caller), ArrowDown: to(node.callees[0]),
    ArrowLeft: to(siblings[at - 1]), ArrowRight: to(siblings[at + 1]),
    Escape: () => go({ frame: null }),
  });
}

/**
 * @param {FrameNode} root
 * @param {(node: FrameNode) => string} describe
 * @param {(node: FrameNode) => boolean} isFound
 */
function flameChart(root, describe, isFound) {
  return chart(width => {
    const drawing = svg('svg', { width, role: 'group', 'aria-label': 'Flame graph' });
    /** @type {FrameNode[]} */
    const above = [];
    let rows = 0;
    /** @type {(node: FrameNode, x: number, size: number, row: number) => void} */
    const draw = (node, x, size, row) => {
      const hue = 15 + sum([...node.name].map(letter => letter.charCodeAt(0))) % 35;
      const link = svg('a', {
        href: here({ frame: node.id || null }), tabindex: node === root ? 0 : -1,
        'data-key': `frame${node.id}`, 'aria-label': describe(node),
      }, svg('rect', {
        class: isFound(node) ? 'frame found' : 'frame', style: `--hue:${hue}`, rx: 2,
        x, y: row * FRAME_HEIGHT, width: size, height: FRAME_HEIGHT,
      }), barLabel(node.name, x, row * FRAME_HEIGHT + 14, size), svg('title', {}, describe(node)));
      leadArrows(node, link);
      drawing.append(link);
      rows = Math.max(rows, row + 1);
      for (const callee of above.includes(node) ? [] : node.callees) {
        const part = width * callee.total / root.total;
        if (part >= 1) draw(callee, x, part, row + 1);
        x += part;
      }
    };
    for (let node = root.caller; node; node = node.caller) above.unshift(node);
    [...above, root].forEach((node, row) => draw(node, 0, width, row));
    return fill(drawing, { height: rows * FRAME_HEIGHT }, []);
  });
}

/** @param {string} sought */
function searchBox(sought) {
  const box = html('input', {
    type: 'search', value: sought, placeholder: 'Search functions', 'data-key': 'search',
    'aria-label': 'Search functions',
  });
  box.addEventListener('input', event => {
    if (!(event instanceof InputEvent && event.isComposing)) go({ find: box.value || null }, true);
  });
  return box;
}

/** @param {TraceReport} report */
function flameView(report) {
  const ofStacks = report.stacks.total > 0 && (parameter('of') !== 'calls' || !report.calls.total);
  const tree = ofStacks ? report.stacks : report.calls, nodes = linkFrames(tree);
  const root = nodes.get(numberParameter('frame', 0)) || nodes.get(0);
  const heading = html('h1', {}, 'Flame graph'), sought = parameter('find') || '';
  if (!root || !tree.total) {
    return [heading, card('There is nothing to draw', html('p', {}, 'Record stacks with ',
      html('code', {}, '--context tid,stack'), ', or calls with ',
      html('code', {}, "-e 'func:MODULE:*'")))];
  }
  const spell = (/** @type {number} */ size) =>
    ofStacks ? spellMany(size, 'event') : spellTime(size);
  const isFound = (/** @type {FrameNode} */ node) =>
    !!sought.trim() && node.id > 0 && node.name.toLowerCase().includes(sought.trim().toLowerCase());
  const describe = (/** @type {FrameNode} */ node) => `${node.name}: ${spell(node.total)}, ` +
    `${spellShare(node.total / tree.total)} of all; by itself ${spell(node.self)}`;
  const found = foundWithin(root, isFound);
  return [heading, html('section', {},
    html('div', { class: 'tools' }, report.stacks.total > 0 && report.calls.total > 0 && [
      button('Stacks', { of: null, frame: null }, { 'aria-pressed': String(ofStacks) }),
      button('Activities', { of: 'calls', frame: null }, { 'aria-pressed': String(!ofStacks) }),
    ], searchBox(sought), button('Show all', { frame: null }), html('span', { role: 'status' },
      sought && `Found: ${spell(found)}, ${spellShare(found / root.total)} of what is shown`)),
    html('p', {}, root.id ? describe(root) : `${spell(tree.total)} in all`),
    flameChart(root, describe, isFound),
    note(ofStacks ? 'Width is the number of events. ' : 'Width is time. ',
      'Select a frame to zoom in. The arrow keys move among them.'),
    leftOut(tree.more_frames, 'narrow frames', 'evring convert --to folded has them.'))];
}
