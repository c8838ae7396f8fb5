export interface Sample {
  value: number;
  labels?: Record<string, string | number>;
  metricName?: string;
}

/** In the form that prom-client aggregates. */
export function metric(type: string, name: string, help: string, samples: Sample[]): object {
  return { type, name, help, aggregator: 'sum', values: samples.map((sample) => ({ labels: {}, ...sample })) };
}
