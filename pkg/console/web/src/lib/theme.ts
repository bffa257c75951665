import { useLayoutEffect, useState } from "preact/hooks";

const key = "historian-theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = () => (system.matches ? "dark" : "light");
const chosen = () => localStorage.getItem(key) ?? systemTheme();

function apply() {
  document.documentElement.dataset.theme = chosen();
  dispatchEvent(new Event(key));
}

system.addEventListener("change", apply);
apply();

/** Going back to the system's theme follows the system again. */
export function toggleTheme() {
  const next = chosen() === "dark" ? "light" : "dark";
  if (next === systemTheme()) localStorage.removeItem(key);
  else localStorage.setItem(key, next);
  apply();
}

export function useTheme() {
  const [theme, setTheme] = useState(chosen);
  useLayoutEffect(() => {
    const follow = () => setTheme(chosen());
    addEventListener(key, follow);
    return () => removeEventListener(key, follow);
  }, []);
  return theme;
}

/** The value of a colour in the style sheet, for a canvas. */
export const color = (name: string) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

export const paletteSize = 8;
export const seriesColor = (index: number) => `series-${index % paletteSize}`;
