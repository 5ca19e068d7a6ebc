import { useLayoutEffect, useState } from "preact/hooks";

/** A value that parts of the page far apart can share. */
export class Store<Value> {
  private readonly listeners = new Set<(value: Value) => void>();

  constructor(public value: Value) {}

  set(value: Value): void {
    this.value = value;
    for (const listener of [...this.listeners]) listener(value);
  }

  /** Returns what ends it. */
  listen(listener: (value: Value) => void): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }
}

export function useStore<Value>(store: Store<Value>): Value {
  const [, show] = useState(store.value);
  useLayoutEffect(() => store.listen(show), [store]);
  return store.value;
}

/** A store that lasts in this browser, and is the same in all of its tabs. */
export function remembered<Value>(name: string, otherwise: Value): Store<Value> {
  const key = `thermite.${name}`;
  const read = (): Value => {
    try {
      return (JSON.parse(localStorage.getItem(key) ?? "null") as Value | null) ?? otherwise;
    } catch {
      return otherwise;
    }
  };
  const store = new Store(read());
  store.listen((value) => localStorage.setItem(key, JSON.stringify(value)));
  addEventListener("storage", (event) => {
    if (event.key === key) store.set(read());
  });
  return store;
}
