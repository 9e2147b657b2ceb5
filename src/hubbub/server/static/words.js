// Figures as people read them.

const twoDigits = (number) => String(number).padStart(2, "0");

/** 1:23, or 1:01:23. */
export function clock(seconds) {
  const whole = Math.floor(seconds),
    minutes = Math.floor(whole / 60),
    rest = twoDigits(whole % 60);
  return minutes < 60 ? `${minutes}:${rest}` : `${Math.floor(minutes / 60)}:${twoDigits(minutes % 60)}:${rest}`;
}

/** The seconds that a text such as 1:23 stands for, or null. */
export function parseClock(text) {
  return /^\d+(:\d\d){1,2}$/.test(text) ? text.split(":").reduce((sum, part) => 60 * sum + Number(part), 0) : null;
}

export const duration = (seconds) =>
  seconds < 59.5 ? `${Math.round(seconds) || "under 1"}\u00a0s` : clock(Math.round(seconds));

export const percent = (share) => `${Math.round(100 * share)}\u00a0%`;

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const sentence = (text) => text[0].toUpperCase() + text.slice(1) + (/[.!?]$/.test(text) ? "" : ".");

/** For a search, in which letter case and accents do not count. */
export const folded = (text) =>
  text
    .normalize("NFD")
    .replace(/\p{Mn}/gu, "")
    .toLowerCase();
