export interface MachineUse {
  machine: string;
  jobs: number;
  seconds: number;
  joules: number;
  estimated_joules: number;
  electricity_dollars: number;
  rent_dollars: number;
}

export interface Device {
  name: string;
  model: string;
  cpus: string;
  memory_bytes: number | null;
  campaign: number | null;
  attempt: number | null;
  activity: string | null;
  trouble: string | null;
  watts: number | null;
  watts_source: "meter" | "last_job" | "estimate" | null;
  noise: { campaign: number; noise: number; run_seconds: number }[];
}

export interface Rig {
  name: string;
  state: "starting" | "online" | "lost";
  host: string | null;
  detail: string | null;
  isolation: string | null;
  devices: Device[];
}

export interface Machine {
  id: number;
  name: string;
  kind: string;
  state: "active" | "draining" | "drained" | "removing" | "removed";
  devices: string[];
  trouble: string | null;
  url: string | null;
  max_rigs: number | null;
  idle_seconds: number | null;
  max_dollars: number | null;
  dollars_per_hour: number | null;
  dollars_per_kwh: number | null;
  rent_dollars: number | null;
  use: MachineUse | null;
  rigs: Rig[];
}

export interface WaitingWork {
  campaign: number;
  name: string;
  jobs: number;
  needs: string;
  machines: string[];
}
