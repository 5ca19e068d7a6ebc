import { remembered, Store } from "./store";

export type Theme = "system" | "light" | "dark";

export const theme = remembered<Theme>("theme", "system");

const darkSystem = matchMedia("(prefers-color-scheme: dark)");
/** For what is painted by script, and so cannot follow by itself. */
export const isDark = new Store(false);

function apply(): void {
  document.documentElement.dataset.theme = theme.value;
  isDark.set(theme.value === "system" ? darkSystem.matches : theme.value === "dark");
}

export function followTheme(): void {
  apply();
  theme.listen(apply);
  darkSystem.addEventListener("change", apply);
}
