import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Values } from "../../api/client";
import { send } from "../../api/live";
import { useStatus } from "../../api/status";
import type { Campaign, Page, Token } from "../../api/types";
import { useQuery } from "../../api/use-query";
import { FormButton } from "../../ui/actions";
import { Ago, Card, Notice } from "../../ui/basics";
import { Field, Select } from "../../ui/form";
import { Loaded } from "../../ui/loaded";
import { Table } from "../../ui/table";
import { Copyable } from "../../ui/text";

const ROLES: [string, string][] = [
  ["viewer", "Viewer: reads every campaign"],
  ["agent", "Agent: reads one campaign, and submits to it"],
  ["owner", "Owner: may do everything"],
  ["chat", "Chat: talks to the models that the daemon serves"],
  ["rig", "Rig: a machine that judges"],
];

function TokenFields({ campaigns }: { campaigns: Campaign[] }): VNode {
  const [role, setRole] = useState("");
  return (
    <>
      <Field name="name" label="Name" required hint="It is the author of whatever the token does." />
      <Select name="role" label="Role" options={ROLES} onChange={setRole} />
      {role === "agent" && (
        <Select
          name="campaign"
          label="Campaign"
          required
          options={campaigns.map(({ id, name }) => [String(id), name])}
        />
      )}
    </>
  );
}

function Revoke({ token }: { token: Token }): VNode {
  const isOurs = useStatus()?.name === token.name;
  const about = isOurs
    ? "This browser is signed in with it, and will be signed out."
    : "Its sign-ins, streams and links end at once.";
  return (
    <FormButton
      label="Revoke"
      look="danger"
      title={`Revoke ${token.name}`}
      about={about}
      onSubmit={() => send("DELETE", `tokens/${token.id}`)}
    />
  );
}

export function TokensCard({ campaigns }: { campaigns: Campaign[] }): VNode {
  const tokens = useQuery<Page<Token>>("tokens");
  const [secret, setSecret] = useState("");
  const create = async (values: Values): Promise<void> =>
    setSecret((await send<{ token: string }>("POST", "tokens", values)).token);
  const add = (
    <FormButton label="Create a token" submit="Create" onSubmit={create}>
      <TokenFields campaigns={campaigns} />
    </FormButton>
  );
  return (
    <Card title="Tokens" about="For scripts, other people and your own coding agents." actions={add}>
      {secret && (
        <Notice tone="win" title="Copy it now: it is not shown again">
          <Copyable text={secret} />
        </Notice>
      )}
      <Loaded query={tokens}>
        {({ items }) => (
          <Table
            label="Tokens"
            rows={items.filter(({ revoked }) => !revoked)}
            columns={[
              { name: "Name", kind: "main", cell: ({ name }) => <strong>{name}</strong> },
              { name: "Role", cell: ({ role, campaign }) => (campaign ? `${role} of campaign ${campaign}` : role) },
              { name: "Created", cell: ({ created }) => <Ago time={created} /> },
              { name: "Actions", kind: "actions", cell: (token) => <Revoke token={token} /> },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
