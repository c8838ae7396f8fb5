import { z } from 'zod';
import { nonEmptyText } from '../config/field-types.ts';
import { riskTierSchema } from '../domain/process/requests.ts';

export const HARNESS_CONFIG_PATH = '.the-loop/harness-config.yaml';

const roundCount = z.number().int().min(0);
const glob = nonEmptyText.overwrite((pattern) => pattern.replace(/^\.?\//, ''));

/** A space at its end is part of labels such as `phase: design`. */
const labelPrefix = z
  .string()
  .overwrite((prefix) => prefix.replace(/\s+/g, ' ').trimStart())
  .min(1);

const folderInRepository = nonEmptyText
  .overwrite((path) => path.replaceAll('\\', '/'))
  .refine((path) => !/^([/~]|\w:)|(^|\/)\.\.(\/|$)/.test(path), 'must be a folder inside the repository.');

/** Every section is loose: the file also holds guidance that only the agent reads. */
export const repoConfigSchema = z.looseObject({
  workflow: z
    .looseObject({
      specDir: folderInRepository.default('docs/specs'),
      phaseLabelPrefix: labelPrefix.default('loop:'),
      requireHumanReviewPerPhase: z.boolean().default(true),
    })
    .prefault({}),
  reviews: z
    .looseObject({
      selfReviewCount: roundCount.default(3),
      criticReviewCount: roundCount.default(3),
      stopOnNoNewFindings: z.boolean().default(true),
      escalateOnRepeatFinding: z.boolean().default(true),
      // Each entry is parsed alone, so that a broken one does not hide the others.
      critics: z.array(z.unknown()).default([]),
    })
    .prefault({}),
  autonomy: z
    .looseObject({
      defaultTier: riskTierSchema.default(3),
      inferFromChange: z.boolean().default(true),
      sensitivePaths: z.array(glob).default([]),
    })
    .prefault({}),
  security: z
    .looseObject({
      review: z
        .looseObject({ required: z.boolean().default(true), humanSignOffMinTier: riskTierSchema.default(4) })
        .prefault({}),
    })
    .prefault({}),
  testing: z.looseObject({ integrationTestGlobs: z.array(glob).default([]) }).prefault({}),
});
