import type { ComponentChildren, VNode } from "preact";

export interface Column<Row> {
  name: string;
  cell: (row: Row) => ComponentChildren;
  /** On a phone, a row becomes a block: its `main` cell on top, and the others labelled below. */
  kind?: "main" | "number" | "actions";
}

export function Table<Row>({ label, columns, rows }: { label: string; columns: Column<Row>[]; rows: Row[] }): VNode {
  return (
    <table aria-label={label}>
      <thead>
        <tr>
          {columns.map(({ name, kind }) => (
            <th key={name} scope="col" class={kind}>
              <span class={kind === "actions" ? "unseen" : undefined}>{name}</span>
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row, i) => (
          <tr key={(row as { id?: number }).id ?? i}>
            {columns.map(({ name, kind, cell }) => (
              <td key={name} class={kind} data-label={name}>
                {cell(row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
