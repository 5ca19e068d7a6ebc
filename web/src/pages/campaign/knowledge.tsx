import type { VNode } from "preact";
import { send } from "../../api/live";
import { useIsOwner } from "../../api/status";
import { Action } from "../../ui/actions";
import { Card } from "../../ui/basics";
import { ImportButton } from "../knowledge/import";
import { KnowledgeCard } from "../knowledge/knowledge";
import type { TabProps } from "./tab";

export function KnowledgeTab({ campaign }: TabProps): VNode {
  const isPrivate = campaign.private;
  const actions = useIsOwner() && (
    <>
      <ImportButton campaign={campaign.id} />
      <Action
        label={isPrivate ? "Share it" : "Keep it private"}
        run={() => send("PATCH", `campaigns/${campaign.id}`, { private: !isPrivate })}
      />
    </>
  );
  return (
    <>
      <Card
        title={isPrivate ? "This campaign is private" : "This campaign shares what it learns"}
        about={`Agents of other campaigns ${isPrivate ? "cannot" : "can"} read the entries below.`}
        actions={actions}
      />
      <KnowledgeCard from={campaign.id} />
    </>
  );
}
