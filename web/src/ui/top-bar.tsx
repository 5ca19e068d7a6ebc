import type { VNode } from "preact";
import { useLocation } from "preact-iso/router";
import { connection } from "../api/live";
import { useIsOwner } from "../api/status";
import { useStore } from "../store";
import { isDark, theme } from "../theme";

export function Brand(): VNode {
  return (
    <>
      <img src={document.querySelector<HTMLLinkElement>("link[rel=icon]")?.href} alt="" width={26} height={26} />
      <span>Thermite</span>
    </>
  );
}

export function TopBar(): VNode {
  const { path } = useLocation();
  const isLive = useStore(connection) === "live";
  const other = useStore(isDark) ? "light" : "dark";
  const link = (href: string, label: string, look?: string): VNode => (
    <a href={href} class={look} aria-current={path === href ? "page" : undefined}>
      {label}
    </a>
  );
  return (
    <header class="top-bar">
      <a class="brand" href="/" aria-label="Thermite">
        <Brand />
      </a>
      <nav aria-label="Main">
        {/* A phone has no room for all. The logo leads to the overview, and that to the machines. */}
        {link("/", "Overview", "wide-only")}
        {link("/knowledge", "Knowledge")}
        {useIsOwner() && link("/new", "New")}
        {link("/machines", "Machines", "wide-only")}
        {link("/kernels", "Kernels")}
        {link("/settings", "Settings")}
      </nav>
      <span class="connection" data-tone={isLive ? "win" : "doubt"}>
        <span>{isLive ? "Live" : "Reconnecting"}</span>
      </span>
      <button
        class="quiet"
        aria-label={`Use the ${other} theme`}
        title={`Use the ${other} theme`}
        onClick={() => theme.set(other)}
      >
        <svg viewBox="0 0 20 20" width="18" height="18" aria-hidden="true">
          <circle cx="10" cy="10" r="7.5" fill="none" stroke="currentColor" stroke-width="1.5" />
          <path d="M10 2.5a7.5 7.5 0 0 1 0 15z" fill="currentColor" />
        </svg>
      </button>
    </header>
  );
}
