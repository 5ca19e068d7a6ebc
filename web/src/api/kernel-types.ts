export interface Kernels {
  kernels: { name: string; summary: string; bound: number }[];
  devices: { id: string; description: string; memory_bytes: number }[];
}

export interface KernelCheck {
  kernel: string;
  passed: boolean;
  error: number | null;
  bound: number;
  worst_case: string;
}

export interface KernelTiming {
  kernel: string;
  shape: string;
  seconds: number;
  bytes_per_second: number;
  bandwidth: number;
  flops: number;
}

export interface KernelJob {
  id: number;
  kind: "check" | "benchmark" | "generate";
  state: "queued" | "running" | "done" | "failed" | "cancelled";
  reason: string | null;
  device: string;
  kernel: string | null;
  model: string | null;
  prompt: string | null;
  created: string;
  ended: string | null;
  machine: string | null;
  measured_on: string | null;
  generated: string | null;
  prefill_tps: number | null;
  decode_tps: number | null;
  checks: KernelCheck[];
  timings: KernelTiming[];
}
