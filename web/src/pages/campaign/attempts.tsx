import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { download, withQuery } from "../../api/client";
import type { Attempt, Outcome } from "../../api/types";
import { usePages } from "../../api/use-query";
import * as format from "../../format";
import { isWithJudge, OPEN_STATES, outcomeOf, VERDICTS } from "../../outcomes";
import { Action } from "../../ui/actions";
import { AttemptGain, AttemptLink, OutcomeBadge } from "../../ui/attempts";
import { Ago, Choice, Empty } from "../../ui/basics";
import { Paged } from "../../ui/loaded";
import { useAddressQuery } from "../../ui/page";
import { type Column, Table } from "../../ui/table";
import type { TabProps } from "./tab";

const TYPING_MS = 200;

const COLUMNS: Column<Attempt>[] = [
  {
    name: "Attempt",
    kind: "main",
    cell: (attempt) => (
      <>
        <AttemptLink attempt={attempt} />
        <p class="faint clamp">{attempt.reason}</p>
      </>
    ),
  },
  { name: "Verdict", cell: (attempt) => <OutcomeBadge attempt={attempt} /> },
  { name: "Gain", kind: "number", cell: (attempt) => <AttemptGain attempt={attempt} /> },
  { name: "Author", cell: ({ author }) => author },
  { name: "When", kind: "number", cell: ({ judged, created }) => <Ago time={judged ?? created} /> },
];

function useSettled(text: string): string {
  const [settled, settle] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => settle(text), TYPING_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return settled;
}

export function AttemptsTab({ campaign }: TabProps): VNode {
  const [{ q = "", show = "", author = "", order = "newest" }, setQuery] = useAddressQuery();
  const [words, by] = [useSettled(q).trim(), useSettled(author).trim()];
  const isSearch = /[\p{L}\p{N}]/u.test(words);
  const path = isSearch
    ? withQuery("search", { q: words, campaign: campaign.id, limit: 50 })
    : withQuery(`campaigns/${campaign.id}/attempts`, {
        [show in OPEN_STATES ? "state" : "verdict"]: show,
        author: by,
        order,
        limit: 50,
      });
  const pages = usePages<Attempt>(path, {
    pollWhile: ({ items }) => campaign.state === "running" && items.some(isWithJudge),
  });
  // A search takes no filter, so its pages are filtered here.
  const fits = (attempt: Attempt): boolean => (!show || outcomeOf(attempt) === show) && (!by || attempt.author === by);
  const answer = pages.answer && isSearch ? { ...pages.answer, items: pages.answer.items.filter(fits) } : pages.answer;
  const outcomes = (Object.keys({ ...OPEN_STATES, ...VERDICTS }) as Outcome[]).filter(
    (each) => campaign.counts[each] ?? each === show,
  );

  return (
    <section class="card" aria-label="Attempts">
      <div class="row filters" role="search">
        <input
          type="search"
          aria-label="Search titles and hypotheses"
          placeholder="Search titles and hypotheses"
          value={q}
          onInput={(event) => setQuery({ q: event.currentTarget.value })}
        />
        <Choice
          label="Verdict"
          value={show}
          options={[
            ["", `All (${format.count(campaign.attempts)})`],
            ...outcomes.map((each): [string, string] => [
              each,
              `${format.capitalised(format.words(each))} (${format.count(campaign.counts[each] ?? 0)})`,
            ]),
          ]}
          onChange={(value) => setQuery({ show: value })}
        />
        {!isSearch && (
          <Choice
            label="Order"
            value={order}
            options={[
              ["newest", "Newest first"],
              ["oldest", "Oldest first"],
              ["gain", "Largest gain first"],
            ]}
            onChange={(value) => setQuery({ order: value })}
          />
        )}
        <input
          aria-label="Author"
          placeholder="Author"
          size={10}
          value={author}
          onInput={(event) => setQuery({ author: event.currentTarget.value })}
        />
        <Action label="Export CSV" run={() => download(`campaigns/${campaign.id}/export.csv`)} />
      </div>
      <Paged
        pages={{ ...pages, answer }}
        empty={
          campaign.attempts > 0 ? (
            <Empty title="No attempt matches">
              <a href={`/campaigns/${campaign.id}/attempts`}>Clear the filters</a>
            </Empty>
          ) : (
            <Empty title="No attempt yet">
              Add an agent under <a href={`/campaigns/${campaign.id}/lanes`}>Lanes</a>.
            </Empty>
          )
        }
      >
        {(items) => <Table label="Attempts" columns={COLUMNS} rows={items} />}
      </Paged>
    </section>
  );
}
