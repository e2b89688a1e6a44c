const MINUTE_MS = 60_000;
const UNITS: [Intl.RelativeTimeFormatUnit, number][] = [
  ["day", 24 * 60 * MINUTE_MS],
  ["hour", 60 * MINUTE_MS],
  ["minute", MINUTE_MS],
];

export function dollars(amount: number): string {
  return amount > 0 && amount < 0.005 ? "<$0.01" : `$${amount.toFixed(2)}`;
}

export function duration(seconds: number): string {
  if (seconds < 10) return `${seconds.toFixed(1)} s`;
  if (seconds < 120) return `${Math.round(seconds)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export function ago(time: string | number): string {
  const elapsed = Date.now() - new Date(time).getTime();
  const [unit, size] = UNITS.find(([, size]) => elapsed >= size) ?? [];
  const words = new Intl.RelativeTimeFormat("en", { numeric: "auto" });
  return unit && size ? words.format(-Math.floor(elapsed / size), unit) : "just now";
}

/** With the day, unless that is today. */
export function clockTime(time: string | number): string {
  const date = new Date(time);
  const day =
    date.toDateString() === new Date().toDateString() ? {} : ({ month: "short", day: "numeric" } as const);
  return date.toLocaleString(undefined, { ...day, hour: "numeric", minute: "2-digit" });
}

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
}

/** `1.2M` */
export function compact(amount: number): string {
  return amount.toLocaleString("en", { notation: "compact" });
}
