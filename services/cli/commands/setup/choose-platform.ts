import type { Config } from '../../../../libs/config/schema.ts';
import { loadSetup } from '../../../../libs/platform/load-setup.ts';
import { DEFAULT_PLATFORM, PLATFORMS, platformsInUse } from '../../../../libs/platform/registry.ts';
import { listRemotes, type PlatformSetup, parseRepository, type Site } from '../../../../libs/platform/setup.ts';
import type { Platform } from '../../../../libs/platform/types.ts';
import { CliError } from '../../cli-error.ts';

export interface Choice extends Site {
  platform: Platform;
  setup: PlatformSetup;
}

/** By `--api-url`, or else by the address of the repository that was named, or else by that of this clone. */
export async function choosePlatform(apiUrl: string | undefined, repositories: string[] = []): Promise<Choice> {
  const usual = { platform: DEFAULT_PLATFORM, setup: await loadSetup(DEFAULT_PLATFORM), apiUrl };
  const repository = [...repositories, ...(await listRemotes())].find((each) => parseRepository(each)?.host);
  const host = repository && parseRepository(repository)?.host?.toLowerCase();
  const isUsual = `.${host}`.endsWith(`.${DEFAULT_PLATFORM.usualHost}`);
  const address = apiUrl ? { apiUrl } : repository && !isUsual && { repository };
  if (!address) return usual;
  // An ssh address may be an alias for the usual host, and a remote may be anyone's.
  const isMeant = apiUrl ? /\/v1\/*$/.test(apiUrl) : repositories.some((each) => /^https?:/i.test(each));
  for (const platform of PLATFORMS) {
    const setup = await loadSetup(platform);
    const found = await setup.recognize?.(address);
    if (found?.outcome === 'own') return { platform, setup, apiUrl: found.apiUrl, caFile: found.caFile };
    if (found?.outcome !== 'unknown') continue;
    const doubt = `${found.error}. For a ${platform.title} at another address, give that with --api-url`;
    if (isMeant || process.env[setup.tokenVariable]) throw new CliError(1, `${doubt}. Nothing was written.`);
    if (!apiUrl) console.error(`note: ${doubt}`);
  }
  return usual;
}

/** The same where there is a config. A server that it names is not asked, and nor is any for a bare `owner/repo`. */
export async function choosePlatformFor(config: Config, apiUrl?: string, repositories?: string[]): Promise<Choice> {
  const inUse = await Promise.all(
    platformsInUse(config).map(async (platform) => ({ platform, setup: await loadSetup(platform) })),
  );
  const address = repositories?.find((each) => parseRepository(each)?.host);
  for (const { platform, setup } of apiUrl ? [] : inUse)
    if (await setup.repositoryOfRemote(config, address ? [address] : undefined)) return { platform, setup };
  return (repositories && !address && !apiUrl && inUse[0]) || choosePlatform(apiUrl, repositories);
}
