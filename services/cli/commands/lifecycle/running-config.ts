import { homedir } from 'node:os';
import type { Command } from 'commander';
import { findConfigFile } from '../../../../libs/config/find-config-file.ts';
import { pythonKeys } from '../../../../libs/config/python-keys.ts';
import { baseFolder, resolvePaths } from '../../../../libs/config/resolve-paths.ts';
import { type Config, configSchema } from '../../../../libs/config/schema.ts';
import { parseYamlConfig } from '../../../../libs/config/yaml/parse-yaml-config.ts';
import { readConfigText } from '../../../../libs/config/yaml/read-config-text.ts';
import { askDaemon } from '../../daemon/control-socket.ts';
import { readConfig } from '../../read-config.ts';
import { configPathOf } from '../options.ts';

/** A top-level key with the indented, blank and comment lines under it. */
const ADDRESS_SECTIONS = /^(?:state|service):.*(?:\r?\n(?:[ \t#].*)?$)*/gm;

/** A daemon outlives a broken edit of its config. If it does, the sections that lead to it are enough. */
export async function configOfRunning(command: Command): Promise<Config> {
  try {
    return readConfig(command).config;
  } catch (error) {
    const config = salvageAddresses(command);
    if (config && (await askDaemon(config, 'status'))) return config;
    throw error;
  }
}

function salvageAddresses(command: Command): Config | undefined {
  const home = process.env.HOME || homedir();
  try {
    const file = findConfigFile({ path: configPathOf(command), env: process.env, cwd: process.cwd() }, home);
    if (!file) return undefined;
    const text = readConfigText(file).match(ADDRESS_SECTIONS)?.join('\n') ?? '';
    return resolvePaths(parseYamlConfig(text, file, configSchema, pythonKeys).value, baseFolder(file, home), home);
  } catch {
    return undefined;
  }
}
