import type { VNode } from 'preact';
import type { UsageOverview, UsageRows } from '../../../../libs/api/usage.ts';
import { dollars, duration } from '../../../../libs/text/figures.ts';
import { type Address, go, Link } from './address.tsx';
import { get } from './api.ts';
import { useLoaded } from './live.ts';
import { compact, Empty, Pending } from './parts.tsx';

const DAY_MS = 86_400_000;
const PERIODS = ['7', '30', '90'];

interface Measure {
  name: string;
  of(row: UsageRows[number]): number;
  format(amount: number): string;
}

const MEASURES: Measure[] = [
  { name: 'Cost', of: ({ costUsd = 0 }) => costUsd, format: dollars },
  { name: 'Tokens', of: ({ tokens }) => tokens, format: compact },
];

function share(amount: number, most: number): string {
  return `${most > 0 ? (100 * amount) / most : 0}%`;
}

function Figures({ overview: { total, outcomes } }: { overview: UsageOverview }): VNode {
  const { started, opened, merged, secondsToFirstPull, costPerMergeUsd } = outcomes;
  const figures = {
    'Reported cost': dollars(total.costUsd),
    Tokens: compact(total.tokens),
    Turns: total.turns,
    'Sessions started': started,
    'Pull requests opened': opened,
    'Pull requests merged': merged,
    'Mean time to the first one': secondsToFirstPull === null ? '-' : duration(secondsToFirstPull),
    'Cost for each merged one': dollars(costPerMergeUsd),
  };
  return (
    <dl class="figures">
      {Object.entries(figures).map(([name, figure]) => (
        <div key={name} class="card">
          <dt class="quiet">{name}</dt>
          <dd>{figure}</dd>
        </div>
      ))}
    </dl>
  );
}

/** A day without usage keeps its place. The table "By day" has the same figures. */
function DailyPlot({ overview: { days, groups }, measure }: { overview: UsageOverview; measure: Measure }): VNode {
  const names = Array.from({ length: days }, (_, at) =>
    new Date(Date.now() - (days - 1 - at) * DAY_MS).toISOString().slice(0, 10),
  );
  const amounts = new Map(groups.day.map((row) => [row.name, measure.of(row)]));
  const most = Math.max(0, ...amounts.values());
  return (
    <figure class="card stack">
      <figcaption class="row">
        <h3>{measure.name} by day</h3>
        <span class="quiet">{most > 0 ? `highest ${measure.format(most)}` : 'none was reported'}</span>
      </figcaption>
      <div class="columns" role="img" aria-label={`${measure.name} for each of the last ${days} days`}>
        {names.map((day) => (
          <div key={day} title={`${day}: ${measure.format(amounts.get(day) ?? 0)}`}>
            <div class="bar" style={{ height: share(amounts.get(day) ?? 0, most) }} />
          </div>
        ))}
      </div>
      <p class="row quiet">
        <span>{names[0]}</span>
        <span>{names.at(-1)} (UTC)</span>
      </p>
    </figure>
  );
}

function Ranking({ title, rows, isOfItems }: { title: string; rows: UsageRows; isOfItems?: boolean }): VNode {
  return (
    <table class="card">
      <thead>
        <tr>
          <th scope="col">{title}</th>
          {MEASURES.map(({ name }) => (
            <th key={name} scope="col">
              {name}
            </th>
          ))}
          <th scope="col">Turns</th>
        </tr>
      </thead>
      <tbody>
        {rows.map((row, at) => (
          <tr key={at}>
            <th scope="row">
              {isOfItems && row.name !== 'other' ? <Link to={{ ref: row.name }}>{row.name}</Link> : row.name}
            </th>
            {MEASURES.map(({ name, of, format }) => (
              <td key={name}>
                {format(of(row))}
                <div class="bar" style={{ width: share(of(row), Math.max(...rows.map(of))) }} />
              </td>
            ))}
            <td>{row.turns}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function Usage({ at: { days = '30' } }: { at: Address }): VNode {
  const loaded = useLoaded(days, () => get('/usage/overview', { days }), { everyMs: 30_000 });
  const overview = loaded.value;
  return (
    <section id="usage" class="stack" aria-labelledby="usage-title">
      <div class="row">
        <h2 id="usage-title">Usage and outcomes</h2>
        <select
          aria-label="Period"
          value={days}
          onChange={({ currentTarget }) => go({ view: 'usage', days: currentTarget.value })}
        >
          {[...new Set([...PERIODS, days])].map((each) => (
            <option key={each} value={each}>{`Last ${each} days`}</option>
          ))}
        </select>
      </div>
      <Pending what="usage" loaded={loaded} />
      {overview && <Figures overview={overview} />}
      {overview?.groups.day.length === 0 && (
        <Empty>No usage in this period. Choose a longer one, or start a session.</Empty>
      )}
      {overview && overview.groups.day.length > 0 && (
        <>
          <div class="pairs">
            {MEASURES.map((measure) => (
              <DailyPlot key={measure.name} overview={overview} measure={measure} />
            ))}
            <Ranking title="By repository" rows={overview.groups.repository} />
            <Ranking title="By who started it" rows={overview.groups.starter} />
          </div>
          <details>
            <summary>Work items and days</summary>
            <div class="pairs">
              <Ranking title="By work item" rows={overview.groups.item} isOfItems />
              <Ranking title="By day" rows={overview.groups.day} />
            </div>
          </details>
          <p class="quiet">A cost is only what an agent has reported; no price is assumed.</p>
        </>
      )}
    </section>
  );
}
