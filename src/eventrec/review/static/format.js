// Numbers, dates and names as people read them.

const NUMBER = new Intl.NumberFormat();
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const number = (value) => NUMBER.format(value);
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share) => (share == null ? "–" : `${Math.round(100 * share)}%`);
export const phrases = (...parts) => parts.filter(Boolean).join(" · ");

/** The camera's clock, whatever the time zone of this browser. */
function clock(format, iso) {
  const date = new Date(iso.slice(0, 19));
  return isNaN(date) ? iso : format.format(date);
}

export const day = (iso) => iso && clock(DAY, iso);
export const taken = (iso) => iso && clock(MOMENT, iso);
export const moment = (time) =>
  MOMENT.format(typeof time === "number" ? 1000 * time : new Date(time));

/** "2019-05" as "May 2019", or as "May". */
export function month(name, withYear = true) {
  const date = new Date(`${name}-15T12:00`);
  if (isNaN(date)) return "Undated";
  return date.toLocaleDateString(undefined, {
    month: "long",
    year: withYear ? "numeric" : undefined,
  });
}

/** Names that differ only in case, spaces, _ or - are one event. */
export const folded = (name) =>
  name
    .toLowerCase()
    .replace(/[\s_-]+/g, " ")
    .trim();
