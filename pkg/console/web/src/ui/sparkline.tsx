/** A small line through points whose x runs from 0 to 1. A null breaks it. */
export function Sparkline({ points, floor = Infinity }: { points: ([number, number] | null)[]; floor?: number }) {
  const values = points.flatMap((point) => (point ? [point[1]] : []));
  const [low, high] = [Math.min(floor, ...values), Math.max(...values)];
  const place = ([x, y]: [number, number]) =>
    `${(100 * x).toFixed(1)} ${high > low ? (22 - (20 * (y - low)) / (high - low)).toFixed(1) : 12}`;
  const line = points.map((point, i) => (point ? (points[i - 1] ? `L${place(point)}` : `M${place(point)}h0`) : ""));
  return (
    <svg class="sparkline" viewBox="0 0 100 24" preserveAspectRatio="none" aria-hidden="true">
      <path d={line.join("")} />
    </svg>
  );
}
