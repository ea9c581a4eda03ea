// Line icons on a 24 by 24 grid.

const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const FRAME = "M6 4h12a3 3 0 0 1 3 3v10a3 3 0 0 1-3 3H6a3 3 0 0 1-3-3V7a3 3 0 0 1 3-3z";

const PATHS = {
  check: "m5 12.5 4.5 4.5L19 7.5",
  clear: "M9 5h11v14H9l-6-7zM12 9.5l5 5m0-5-5 5",
  cross: "M6 6l12 12M18 6 6 18",
  discover: `${circle(12, 12, 9)}M15.5 8.5l-2 5-5 2 2-5z`,
  download: "M12 4v11m-4.5-4.5L12 15l4.5-4.5M5 20h14",
  edit: "m4 20 1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5",
  filter: "M4 7h16M7 12h10m-7 5h4",
  help: `${circle(12, 12, 9)}M9.5 9.5a2.5 2.5 0 1 1 3.7 2.2c-.8.5-1.2 1-1.2 1.8m0 3v.1`,
  history: `${circle(12, 12, 9)}M12 7v5l3.5 2`,
  large: "M14 4h6v6m0-6-6 6M10 20H4v-6m0 6 6-6",
  left: "m14.5 6-6 6 6 6",
  menu: "M4 7h16M4 12h16M4 17h16",
  missing: `${FRAME}M3 3l18 18`,
  none: `${circle(12, 12, 8)}M6.5 17.5l11-11`,
  occasion:
    "M5 9h14a1 1 0 0 1 1 1v9a1 1 0 0 1-1 1H5a1 1 0 0 1-1-1v-9a1 1 0 0 1 1-1zM6 6h12M8.5 3h7",
  photo: `${FRAME}${circle(9, 9.5, 1.5)}M4 18l5-4 3 2 4-4 5 4`,
  plus: "M12 5v14M5 12h14",
  redo: "m15 5 5 5-5 5m5-5H9a4.5 4.5 0 0 0 0 9h3",
  right: "m9.5 6 6 6-6 6",
  search: `${circle(11, 11, 6.5)}M16 16l4.5 4.5`,
  similar: `${circle(9, 12, 6)}${circle(15, 12, 6)}`,
  sort: "M8 19V5M4 9l4-4 4 4m4-4v14m-4-4 4 4 4-4",
  tag: "M4 4h7.5l9 9-7.5 7.5-9-9zM8.5 8.5v.1",
  teach: "m2 9.5 10-5 10 5-10 5zM6 12v5c3.5 3 8.5 3 12 0v-5m4-2.5V15",
  undo: "m9 5-5 5 5 5m-5-5h11a4.5 4.5 0 0 1 0 9h-3",
  warning: "M12 4 2.5 20h19zM12 10v4.5m0 2.5v.1",
};

const SVG = "http://www.w3.org/2000/svg";

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return svg;
}
