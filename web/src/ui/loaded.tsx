import type { ComponentChildren, VNode } from "preact";
import { ApiError, messageOf } from "../api/client";
import type { Pages, Query } from "../api/use-query";
import { Empty, Notice, Sentence } from "./basics";

/** Shows a query's answer, or that it is on its way, or why it failed. */
export function Loaded<Answer>({
  query,
  children,
}: {
  query: Query<Answer>;
  children: (answer: Answer) => ComponentChildren;
}): VNode {
  const { answer, failure } = query;
  if (answer !== undefined) return <>{children(answer)}</>;
  if (!failure) {
    return (
      <div class="loading" role="status" aria-busy="true">
        <span class="unseen">Loading</span>
      </div>
    );
  }
  const isMissing = failure instanceof ApiError && failure.status === 404;
  return (
    <Notice tone="broken" title={isMissing ? "Not found" : "This could not be loaded"}>
      <p>
        <Sentence text={messageOf(failure)} />.
      </p>
      {isMissing ? <a href="/">Go to the overview</a> : <button onClick={query.retry}>Try again</button>}
    </Notice>
  );
}

export function Paged<Item>(props: {
  pages: Pages<Item>;
  empty: ComponentChildren;
  children: (items: Item[]) => ComponentChildren;
}): VNode {
  const { back, forward, isStale } = props.pages;
  const none = forward ? <Empty title="None so far">The next page looks further.</Empty> : props.empty;
  return (
    <Loaded query={props.pages}>
      {({ items }) => (
        <div class="stack" aria-busy={isStale}>
          {items.length > 0 ? props.children(items) : none}
          {(back ?? forward) && (
            <div class="row pager">
              <button disabled={!back} onClick={back}>
                Previous
              </button>
              <button disabled={!forward} onClick={forward}>
                Next
              </button>
            </div>
          )}
        </div>
      )}
    </Loaded>
  );
}
