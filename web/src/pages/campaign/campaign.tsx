import type { FunctionComponent, VNode } from "preact";
import { useRoute } from "preact-iso/router";
import { useLayoutEffect } from "preact/hooks";
import { send } from "../../api/live";
import { useIsOwner } from "../../api/status";
import type { CampaignDetail } from "../../api/types";
import { useQuery } from "../../api/use-query";
import * as format from "../../format";
import { hasWork } from "../../outcomes";
import { Action } from "../../ui/actions";
import { Notice, Sentence } from "../../ui/basics";
import { Loaded } from "../../ui/loaded";
import { ModelTroubles } from "../../ui/model-troubles";
import { NotFound, PageHead } from "../../ui/page";
import { StateBadge } from "../../ui/standing";
import { LogsCard } from "../attempt/logs";
import { LanesTab } from "../lanes/lanes";
import { AttemptsTab } from "./attempts";
import { FollowNotice } from "./follow";
import { GoalsTab } from "./goals";
import { IdeasTab } from "./ideas";
import { ImportedTab } from "./imported";
import { InstructionsTab } from "./instructions";
import { KnowledgeTab } from "./knowledge";
import { ProfileTab } from "./profile";
import { ProgressTab, useProgress } from "./progress";
import { ResearchTab } from "./research";
import { SettingsTab } from "./settings";
import type { TabProps } from "./tab";
import { TakeChampion } from "./take-champion";
import { TreeTab } from "./tree";
import { Wins } from "./wins";

const TABS: Record<string, FunctionComponent<TabProps>> = {
  attempts: AttemptsTab,
  wins: Wins,
  profile: ProfileTab,
  tree: TreeTab,
  lanes: LanesTab,
  ideas: IdeasTab,
  instructions: InstructionsTab,
  knowledge: KnowledgeTab,
  imported: ImportedTab,
  settings: SettingsTab,
};

/** What takes the place of the chart where a campaign has no metric to climb. */
const FIRST_TABS: Partial<Record<string, [name: string, tab: FunctionComponent<TabProps>]>> = {
  goals: ["goals", GoalsTab],
  research: ["research", ResearchTab],
  history: ["imported", ImportedTab],
};

function tabsOf({ mode, has_imports }: CampaignDetail, isOwner: boolean): string[] {
  if (mode === "history") return ["attempts", "knowledge", "settings"];
  const isShown: Record<string, boolean> = {
    imported: has_imports,
    profile: mode !== "research",
    tree: mode !== "research",
    wins: isOwner && mode !== "research",
  };
  return Object.keys(TABS).filter((name) => isShown[name] ?? true);
}

function Head({ campaign, tab }: TabProps & { tab: string }): VNode {
  const { id, state, state_reason, blocked_by, forked_from } = campaign;
  const isOwner = useIsOwner();
  // On a phone, the tabs do not all fit.
  useLayoutEffect(
    () => void document.querySelector(".tabs [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" }),
    [tab],
  );
  const verb = state === "running" ? "pause" : "resume";
  return (
    <>
      <PageHead
        title={campaign.name}
        above={forked_from && <a href={`/campaigns/${forked_from}`}>Forked from campaign {forked_from}</a>}
        beside={<StateBadge campaign={campaign} />}
        actions={
          <>
            {isOwner && campaign.mode !== "history" && (
              <Action
                label={`${format.capitalised(verb)} the campaign`}
                run={() => send("POST", `campaigns/${id}/${verb}`)}
              />
            )}
            {campaign.has_changes && <TakeChampion campaign={campaign} />}
          </>
        }
      >
        {format.capitalised(campaign.goal)}
      </PageHead>
      <nav class="tabs" aria-label="Campaign">
        {["", ...tabsOf(campaign, isOwner)].map((name) => (
          <a key={name} href={`/campaigns/${id}${name && `/${name}`}`} aria-current={name === tab ? "page" : undefined}>
            {format.capitalised(name || (FIRST_TABS[campaign.mode ?? ""]?.[0] ?? "progress"))}
          </a>
        ))}
      </nav>
      {state !== "running" && state_reason && campaign.mode !== "history" && (
        <Notice tone="doubt" title={`This campaign is ${state}`}>
          <Sentence text={state_reason} />. Its limits are under <a href={`/campaigns/${id}/settings`}>Settings</a>.
        </Notice>
      )}
      {isOwner && tab !== "settings" && <FollowNotice campaign={campaign} />}
      <ModelTroubles campaign={id} />
      {blocked_by && (
        <Notice tone="broken" title="Nothing can be judged, because the champion fails">
          <Sentence text={blocked_by} />. Mend the machine, or give it another kit under{" "}
          <a href={`/campaigns/${id}/settings`}>Settings</a>.
        </Notice>
      )}
      {blocked_by && !tab && <LogsCard path={`campaigns/${id}/logs`} />}
    </>
  );
}

function OneCampaign({ id, tab }: { id: string; tab: string }): VNode {
  const campaign = useQuery<CampaignDetail>(`campaigns/${id}`, {
    pollWhile: (answer) => answer.progress !== null || hasWork(answer),
  });
  // Asked for beside the campaign, and not after it.
  const progress = useProgress(tab ? null : id);
  const Tab = TABS[tab] ?? FIRST_TABS[campaign.answer?.mode ?? ""]?.[1];
  return (
    <Loaded query={campaign}>
      {(answer) => (
        <>
          <Head campaign={answer} tab={tab} />
          {Tab ? <Tab campaign={answer} /> : <ProgressTab campaign={answer} progress={progress} />}
        </>
      )}
    </Loaded>
  );
}

export function CampaignPage(): VNode {
  const { id = "", tab = "" } = useRoute().params;
  return /^\d+$/.test(id) && (!tab || Object.hasOwn(TABS, tab)) ? (
    <OneCampaign key={id} id={id} tab={tab} />
  ) : (
    <NotFound />
  );
}
