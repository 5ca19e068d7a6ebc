import type { VNode } from "preact";
import type { Values } from "../../api/client";
import { send } from "../../api/live";
import { useStatus } from "../../api/status";
import type { KitSetup } from "../../api/types";
import { useQuery } from "../../api/use-query";
import { Card, Empty } from "../../ui/basics";
import { Field, Form } from "../../ui/form";
import { Loaded } from "../../ui/loaded";
import { PageHead, useAddressQuery } from "../../ui/page";
import { SetupCard } from "./setup";
import { LaunchCard } from "./launch";

function ProjectCard(): VNode {
  const [given, setQuery] = useAddressQuery();
  const setup = async (values: Values): Promise<void> => {
    const { id } = await send<KitSetup>("POST", "kit-setups", values);
    // In the address, so that a reload during a long build loses nothing.
    setQuery({ run: null, build: null, check: null, generate: null, editable: null, ...values, setup: id });
  };
  return (
    <Card
      title="1. The project"
      about="Thermite writes a kit for it: how to build, test and time it. Then it tries that in the sandbox."
    >
      <Form
        submit={given.setup ? "Check it again" : "Check the project"}
        onSubmit={setup}
        beside={<a href="/new?from=kit">I have a kit already</a>}
      >
        <Field
          name="repository"
          label="Repository"
          kind="code"
          required
          initial={given.repository}
          placeholder="~/myproject"
          hint="A git URL, or a folder on the daemon's machine."
        />
        <Field
          name="run"
          label="Benchmark command"
          kind="code"
          initial={given.run}
          placeholder="./myprogram --fast"
          hint="What to make faster. It gets its input on stdin, and must keep printing the same. Empty: guessed."
        />
        <details open={Boolean(given.build ?? given.check ?? given.generate ?? given.editable) || undefined}>
          <summary>Build, tests, input and editable files</summary>
          <div class="fields">
            <Field
              name="build"
              label="Build command"
              kind="code"
              initial={given.build}
              hint="Guessed for Make, CMake, Cargo, Go, npm and Python"
            />
            <Field name="check" label="Test command" kind="code" initial={given.check} hint="Guessed likewise" />
            <Field
              name="generate"
              label="Input command"
              kind="code"
              initial={given.generate}
              hint="Prints an input from $THERMITE_SEED. Empty: random words"
            />
            <Field
              name="editable"
              label="Editable files"
              kind="code"
              initial={given.editable}
              placeholder="src/**, include/**"
              hint="A change anywhere else is refused"
            />
          </div>
        </details>
      </Form>
    </Card>
  );
}

function LaterSteps({ id, repository }: { id: string; repository: string }): VNode {
  const setup = useQuery<KitSetup>(`kit-setups/${Number(id)}`, { pollWhile: ({ state }) => state === "running" });
  const name = repository
    .replace(/(\.git)?\/*$/, "")
    .split(/[/:]/)
    .at(-1);
  return (
    <Loaded query={setup}>
      {(answer) => (
        <>
          <SetupCard setup={answer} />
          {answer.state === "checked" && <LaunchCard title="3. The campaign" kit={answer.kit} name={name} />}
        </>
      )}
    </Loaded>
  );
}

export function NewCampaignPage(): VNode {
  const [{ from, setup, repository = "" }] = useAddressQuery();
  const isViewer = useStatus()?.role === "viewer";
  return (
    <div class="stack narrow">
      <PageHead title="New campaign" />
      {isViewer ? (
        <Empty title="Only an owner can start a campaign">
          Sign out under <a href="/settings">Settings</a>, and sign in with an owner's token.
        </Empty>
      ) : from === "kit" ? (
        <LaunchCard title="From a kit" />
      ) : (
        <>
          <ProjectCard />
          {setup && <LaterSteps key={setup} id={setup} repository={repository} />}
        </>
      )}
    </div>
  );
}
