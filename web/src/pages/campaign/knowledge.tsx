import type { VNode } from "preact";
import { send } from "../../api/live";
import { useIsOwner } from "../../api/status";
import { Action } from "../../ui/actions";
import { Card } from "../../ui/basics";
import { ImportButton } from "../knowledge/import";
import { KnowledgeCard } from "../knowledge/knowledge";
import type { TabProps } from "./tab";

const SHARING = {
  private: {
    settings: { private: true, shared: false },
    title: "This campaign is private",
    about: "Agents of other campaigns cannot read the entries below.",
    action: "Keep it private",
  },
  repository: {
    settings: { private: false, shared: false },
    title: "This campaign shares within its repository",
    about: "Only agents of campaigns on the same repository can read the entries below.",
    action: "Share within its repository",
  },
  shared: {
    settings: { private: false, shared: true },
    title: "This campaign shares with all",
    about: "Agents of every campaign can read the entries below, and so can their models' providers.",
    action: "Share with all",
  },
};

export function KnowledgeTab({ campaign }: TabProps): VNode {
  const present = campaign.private ? SHARING.private : campaign.shared ? SHARING.shared : SHARING.repository;
  const actions = useIsOwner() && (
    <>
      <ImportButton campaign={campaign.id} />
      {Object.values(SHARING)
        .filter((each) => each !== present)
        .map(({ action, settings }) => (
          <Action key={action} label={action} run={() => send("PATCH", `campaigns/${campaign.id}`, settings)} />
        ))}
    </>
  );
  return (
    <>
      <Card title={present.title} about={present.about} actions={actions} />
      <KnowledgeCard from={campaign.id} />
    </>
  );
}
