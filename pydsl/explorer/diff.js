// The largest table that a diff may fill. Longer texts are compared in halves.
const MAX_CELLS = 3e7;

/** A line less its indentation and numbering, which shift whenever a line above changes. */
function essence(line) {
  return line.trim().replace(/([%^!#][\w$.-]*?)_?\d+\b/g, "$1");
}

/** Pairs of line numbers, in order. A line that one side lacks is null there. */
function diff(before, after) {
  const ids = new Map();
  const identify = (line) => {
    const key = essence(line);
    if (!ids.has(key)) ids.set(key, ids.size);
    return ids.get(key);
  };
  const a = before.map(identify);
  const b = after.map(identify);
  const pairs = [];

  function compare(i, iEnd, j, jEnd) {
    while (i < iEnd && j < jEnd && a[i] === b[j]) pairs.push([i++, j++]);
    const height = iEnd - i + 1;
    const width = jEnd - j + 1;
    if (height * width > MAX_CELLS) {
      const [iMiddle, jMiddle] = [(i + iEnd) >> 1, (j + jEnd) >> 1];
      compare(i, iMiddle, j, jMiddle);
      compare(iMiddle, iEnd, jMiddle, jEnd);
      return;
    }
    // The length of the longest common subsequence of what follows each pair of lines.
    const common = new Uint16Array(height * width);
    const at = (x, y) => (iEnd - x) * width + (jEnd - y);
    for (let x = iEnd - 1; x >= i; x--) {
      for (let y = jEnd - 1; y >= j; y--) {
        common[at(x, y)] =
          a[x] === b[y]
            ? common[at(x + 1, y + 1)] + 1
            : Math.max(common[at(x + 1, y)], common[at(x, y + 1)]);
      }
    }
    while (i < iEnd || j < jEnd) {
      if (i === iEnd) pairs.push([null, j++]);
      else if (j === jEnd) pairs.push([i++, null]);
      else if (a[i] === b[j]) pairs.push([i++, j++]);
      else if (common[at(i + 1, j)] >= common[at(i, j + 1)]) pairs.push([i++, null]);
      else pairs.push([null, j++]);
    }
  }

  compare(0, a.length, 0, b.length);
  return pairs;
}
