/** A warning is worth a look; a failure stops comments from reaching an agent, or its work from reaching the code host. */
export type Finding =
  | { check: string; status: 'ok'; detail: string }
  | { check: string; status: 'warning' | 'failed'; detail: string; fix: string };

export function passed(check: string, detail: string): Finding {
  return { check, status: 'ok', detail };
}

export function warned(check: string, detail: string, fix: string): Finding {
  return { check, status: 'warning', detail, fix };
}

export function failed(check: string, detail: string, fix: string): Finding {
  return { check, status: 'failed', detail, fix };
}
