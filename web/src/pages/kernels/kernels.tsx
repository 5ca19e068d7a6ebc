import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Values, withQuery } from "../../api/client";
import type { KernelJob, Kernels } from "../../api/types";
import { send } from "../../api/live";
import { useIsOwner } from "../../api/status";
import { usePages, useQuery } from "../../api/use-query";
import * as format from "../../format";
import { FormButton } from "../../ui/actions";
import { Ago, Card, Empty } from "../../ui/basics";
import { Field, Select } from "../../ui/form";
import { Loaded, Paged } from "../../ui/loaded";
import { PageHead, useAddressQuery } from "../../ui/page";
import { Table } from "../../ui/table";
import { ServedModelsCard } from "../models/serving";
import { JobCard, JobState, titleOf } from "./job";

const TASKS: [string, string][] = [
  ["check", "Check kernels against the reference"],
  ["benchmark", "Time kernels"],
  ["model", "Time a model"],
  ["generate", "Generate text with a model"],
];

function JobFields({ offer }: { offer: Kernels }): VNode {
  const [task, setTask] = useState("check");
  const names = offer.kernels.map(({ name }): [string, string] => [name, name]);
  return (
    <>
      <Select name="kind" label="Task" options={TASKS} onChange={setTask} />
      <Select
        name="device"
        label="Device"
        options={offer.devices.map(({ id, description }) => [id, `${id}: ${description}`])}
      />
      {task === "check" || task === "benchmark" ? (
        <Select name="kernel" label="Kernels" options={[["", "All"], ["gemv/", "Every GEMV"], ...names]} />
      ) : (
        <>
          <Field name="model" label="Model" kind="code" required hint="A GGUF file on the daemon's machine." />
          <Field name="tokens" label="Tokens" kind="whole" required initial={128} />
        </>
      )}
      {task === "generate" && <Field name="prompt" label="Prompt" kind="lines" required />}
    </>
  );
}

function Library({ offer }: { offer: Kernels }): VNode {
  return (
    <>
      <Card title="Devices">
        <Table
          label="Devices"
          rows={offer.devices.map(({ id, ...rest }) => ({ name: id, ...rest }))}
          columns={[
            { name: "Device", kind: "main", cell: ({ name }) => <strong>{name}</strong> },
            { name: "Model", cell: ({ description }) => description },
            { name: "Memory", kind: "number", cell: ({ memory_bytes }) => format.bytes(memory_bytes) },
          ]}
        />
      </Card>
      <Card
        title="The library"
        about="Each bound is on the relative error against a plain reference in full precision."
      >
        <Table
          label="Kernels"
          rows={offer.kernels}
          columns={[
            { name: "Kernel", kind: "main", cell: ({ name }) => <span class="mono">{name}</span> },
            { name: "Does", cell: ({ summary }) => summary },
            { name: "Bound", kind: "number", cell: ({ bound }) => (bound === 0 ? "exact" : bound.toExponential(0)) },
          ]}
        />
      </Card>
    </>
  );
}

export function KernelsPage(): VNode {
  const offer = useQuery<Kernels>("kernels", { isFixed: true });
  const jobs = usePages<KernelJob>("kernel-jobs");
  const [{ job, after }, changeAddress] = useAddressQuery();
  const chosen = Number(job) || jobs.answer?.items[0]?.id;
  const queue = async (values: Values): Promise<void> => {
    const kind = values.kind === "model" ? "benchmark" : values.kind;
    changeAddress({ job: (await send<KernelJob>("POST", "kernel-jobs", { ...values, kind })).id });
  };
  const add = useIsOwner() && offer.answer && (
    <FormButton
      label="New job"
      look="primary"
      submit="Queue"
      about="Campaigns wait while it runs, so that neither disturbs the other."
      onSubmit={queue}
    >
      <JobFields offer={offer.answer} />
    </FormButton>
  );
  return (
    <>
      <PageHead title="Kernels" actions={add}>
        Language models on the CPU and on GPUs from the P100 up.
      </PageHead>
      <ServedModelsCard />
      {chosen !== undefined && <JobCard key={chosen} id={chosen} />}
      <Card title="Jobs">
        <Paged
          pages={jobs}
          empty={<Empty title="No jobs yet">Check the kernels on a device first, and then time them.</Empty>}
        >
          {(items) => (
            <Table
              label="Jobs"
              rows={items}
              columns={[
                {
                  name: "Job",
                  kind: "main",
                  cell: (each) => <a href={withQuery("/kernels", { job: each.id, after })}>{titleOf(each)}</a>,
                },
                { name: "Device", cell: ({ device }) => device },
                { name: "State", cell: (each) => <JobState job={each} /> },
                { name: "Queued", cell: ({ created }) => <Ago time={created} /> },
              ]}
            />
          )}
        </Paged>
      </Card>
      <Loaded query={offer}>{(answer) => <Library offer={answer} />}</Loaded>
    </>
  );
}
