import type { VNode } from "preact";
import { useLocation } from "preact-iso/router";
import { useEffect, useState } from "preact/hooks";
import { Dialog } from "./actions";
import { Facts } from "./basics";

const KEYS = {
  "g, then o": "Overview",
  "g, then n": "New campaign",
  "g, then s": "Settings",
  "/": "Search this campaign's attempts",
  "j, k": "Next and previous attempt in a list",
  "←, →": "Step through a chart; Enter opens the attempt",
  "?": "This list",
};
const PLACES: Partial<Record<string, string>> = { o: "/", n: "/new", s: "/settings" };

function moveFocus(step: number): void {
  const links = [...document.querySelectorAll<HTMLElement>("a.attempt-link")];
  links[Math.max(0, links.findIndex((link) => link === document.activeElement) + step)]?.focus();
}

export function Shortcuts(): VNode | null {
  const { path, route } = useLocation();
  const [showsHelp, setShowsHelp] = useState(false);

  useEffect(() => {
    let before = "";
    const onKey = (event: KeyboardEvent): void => {
      const isTyping = event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
      if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
      const place = before === "g" && PLACES[event.key];
      const campaign = /^\/campaigns\/\d+/.exec(path)?.[0];
      before = event.key;
      if (place) route(place);
      if (event.key === "?") setShowsHelp(true);
      if (event.key === "j" || event.key === "k") moveFocus(event.key === "j" ? 1 : -1);
      if (event.key === "/" && campaign) {
        event.preventDefault();
        if (!path.endsWith("/attempts")) route(`${campaign}/attempts`);
        requestAnimationFrame(() => document.querySelector<HTMLElement>("input[type=search]")?.focus());
      }
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, [path, route]);

  return showsHelp ? (
    <Dialog title="Keys" onClose={() => setShowsHelp(false)}>
      <Facts rows={KEYS} />
    </Dialog>
  ) : null;
}
