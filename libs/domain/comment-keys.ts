/** A comment is known by its node id, however it arrives. */
export function acceptedKey(host: string, nodeId: string): string {
  return `${host}/${nodeId}`;
}

/** A review's parts are fetched together, so a part may have gone to the agent before it was accepted by itself. */
export function routedKey(host: string, nodeId: string): string {
  return `${acceptedKey(host, nodeId)}/routed`;
}
