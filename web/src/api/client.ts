import { remembered } from "../store";

export type Values = Record<string, string | number | boolean | null | undefined>;

/** The half of a sign-in that is not in the cookie. Null while signed out. */
export const signInKey = remembered<string | null>("key", null);

export class ApiError extends Error {
  /** The status is 0 if the daemon did not answer. */
  constructor(
    readonly status: number,
    detail: string,
  ) {
    super(detail);
  }
}

export function messageOf(failure: unknown): string {
  return failure instanceof Error ? failure.message : String(failure);
}

/** Empty values are left out. */
export function withQuery(path: string, values: Values): string {
  const given = Object.entries(values).filter(([, value]) => value != null && value !== "");
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return query ? `${path}${path.includes("?") ? "&" : "?"}${query}` : path;
}

async function answerTo(path: string, options: RequestInit): Promise<Response> {
  const response = await fetch(`/api/v1/${path}`, options).catch(() => {
    throw new ApiError(0, "the daemon does not answer; check that `thermited serve` is running");
  });
  if (response.ok) return response;
  const problem = (await response.json().catch(() => ({}))) as { detail?: string; error?: { message: string } };
  const detail = problem.detail ?? problem.error?.message;
  throw new ApiError(response.status, detail ?? `the answer was ${response.status}, and not from the daemon`);
}

export async function request(
  path: string,
  options: RequestInit & { headers?: Record<string, string> } = {},
): Promise<Response> {
  const key = signInKey.value;
  try {
    return await answerTo(path, { ...options, headers: { ...options.headers, "X-Thermite-Key": key ?? "none" } });
  } catch (failure) {
    if (failure instanceof ApiError && failure.status === 401 && signInKey.value === key) signInKey.set(null);
    throw failure;
  }
}

export async function get<Answer>(path: string, signal?: AbortSignal): Promise<Answer> {
  return (await request(path, { signal })).json() as Promise<Answer>;
}

export async function download(path: string): Promise<void> {
  const response = await request(path);
  const link = document.createElement("a");
  link.download = /filename="(.+)"/.exec(response.headers.get("Content-Disposition") ?? "")?.[1] ?? "download";
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** `secret` is a token, or the code of a sign-in link. */
export async function signIn(secret: string): Promise<void> {
  if (!/^[!-~]+$/.test(secret)) throw new Error("a token has only letters, digits and punctuation, and no spaces");
  const response = await answerTo("sign-in", { method: "POST", headers: { Authorization: `Bearer ${secret}` } });
  signInKey.set(((await response.json()) as { key: string }).key);
}

export async function signOut(): Promise<void> {
  await request("sign-in", { method: "DELETE" });
  signInKey.set(null);
}
