import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Status } from "./types";

/** Undefined for the moment before the daemon has said who we are. */
export const StatusContext = createContext<Status | undefined>(undefined);

export function useStatus(): Status | undefined {
  return useContext(StatusContext);
}

export function useIsOwner(): boolean {
  return useStatus()?.role === "owner";
}
