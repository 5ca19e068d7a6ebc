import type { VNode } from "preact";
import { useId, useState } from "preact/hooks";
import type { Values } from "../../api/client";
import { send } from "../../api/live";
import type { Import } from "../../api/types";
import * as format from "../../format";
import { DialogButton } from "../../ui/actions";
import { Notice } from "../../ui/basics";
import { Field, Form, Select } from "../../ui/form";

const MOST_BYTES = 8 * 2 ** 20;

/** The daemon decodes the file, since it may be UTF-16. */
function base64Of(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve((reader.result as string).replace(/^data:(.*,)?/, ""));
    reader.onerror = () => reject(new Error("the file cannot be read"));
    reader.readAsDataURL(file);
  });
}

function Outcome({ done, close }: { done: Import; close: () => void }): VNode {
  return (
    <>
      <p>
        The log has {format.countOf(done.attempts, "run")}: {done.kept} kept, {done.discarded} discarded and{" "}
        {done.failed} failed. New here: {done.added}.
      </p>
      {done.warnings.length > 0 && (
        <Notice tone="doubt" title={`${format.countOf(done.skipped, "line")} skipped`}>
          {done.warnings.map((warning, i) => (
            <p key={i}>{format.capitalised(warning)}.</p>
          ))}
        </Notice>
      )}
      {done.campaign && (
        <a href={`/campaigns/${done.campaign}/imported`} onClick={close}>
          See the runs
        </a>
      )}
    </>
  );
}

function ImportForm({ campaign, close }: { campaign?: number; close: () => void }): VNode {
  const [done, setDone] = useState<Import>();
  const id = useId();
  const upload = async (values: Values, form: HTMLFormElement): Promise<void> => {
    const file = form.querySelector<HTMLInputElement>("[type=file]")!.files![0]!;
    if (file.size > MOST_BYTES) throw new Error("a log that is sent may have 8 MiB; use `thermited import`");
    setDone(
      await send<Import>("POST", "imports", { ...values, campaign, name: file.name, log_base64: await base64Of(file) }),
    );
  };
  if (done) return <Outcome done={done} close={close} />;
  return (
    <Form submit="Import" onSubmit={upload}>
      <div class="field">
        <label for={id}>A pi-autoresearch log, or a results.tsv</label>
        <input id={id} type="file" required />
      </div>
      <Field
        name="metric"
        label="A table's metric"
        hint="A column's name or number, unless it is val_bpb"
        kind="code"
      />
      <Select
        name="better"
        label="Which way is better"
        options={[
          ["", "As the log says"],
          ["lower", "Lower"],
          ["higher", "Higher"],
        ]}
      />
    </Form>
  );
}

/** Without a campaign, the log gets one of its own. */
export function ImportButton({ campaign }: { campaign?: number }): VNode {
  return (
    <DialogButton label="Import a log">{(close) => <ImportForm campaign={campaign} close={close} />}</DialogButton>
  );
}
