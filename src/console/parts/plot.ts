import { html, type Html } from './html.js';

export interface Plot {
  label: string;
  /** A point for each day, oldest first. The value is null if there is nothing to show. */
  points: { day: string; value: number | null; text: string }[];
  /** Round step sizes for the axis, smallest first. Any larger step is a multiple of the last. */
  steps: number[];
  format: (value: number) => string;
  tone: 'warn' | 'info';
}

const MOST_GRID_LINES = 4;
const DAY_NAME = new Intl.DateTimeFormat('en-GB', { day: 'numeric', month: 'short', timeZone: 'UTC' });

const percent = (part: number): string => `${(part * 100).toFixed(2)}%`;
const dayName = (day: string): string => DAY_NAME.format(new Date(day));

/**
 * A bar chart. It is laid out in percentages with no view box, so that it fills any width and its text keeps its size.
 */
export function plot({ label, points, steps, format, tone }: Plot): Html {
  const most = Math.max(0, ...points.map(({ value }) => value ?? 0));
  const largest = steps.at(-1) ?? 1;
  const step =
    steps.find((step) => most <= step * MOST_GRID_LINES) ?? Math.ceil(most / MOST_GRID_LINES / largest) * largest;
  const lines = Math.max(1, Math.ceil(most / step));
  const grid = Array.from({ length: lines + 1 }, (_, line) => {
    const y = percent(1 - line / lines);
    return html`<line x1="0" x2="100%" y1="${y}" y2="${y}" /><text x="-8" y="${y}" dy="4" text-anchor="end"
        >${line ? format(line * step) : 0}</text
      >`;
  });
  const width = 1 / points.length;
  const bars = points.map(({ day, value, text }, at) => {
    if (!value) return false;
    const height = Math.max(0.012, value / (lines * step));
    return html`<rect
      x="${percent((at + 0.14) * width)}"
      y="${percent(1 - height)}"
      width="${percent(width * 0.72)}"
      height="${percent(height)}"
      rx="1.5"
      ><title>${dayName(day)}: ${text}</title></rect
    >`;
  });
  const middle = Math.floor(points.length / 2);
  const days = (
    [
      [0, 0, 'start'],
      [middle, (middle + 0.5) * width, 'middle'],
      [-1, 1, 'end'],
    ] as const
  ).map(([at, x, anchor]) => {
    const day = points.at(at)?.day;
    return day && html`<text x="${percent(x)}" y="100%" dy="20" text-anchor="${anchor}">${dayName(day)}</text>`;
  });
  return html`<div class="plot ${tone}"><svg role="img" aria-label="${label}">${grid}${bars}${days}</svg></div>`;
}
