import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { RequestView } from '../../../../libs/api/approvals.ts';
import type { SessionView } from '../../../../libs/api/session-view.ts';
import type { Asked, Question, RequestVerb } from '../../../../libs/domain/request.ts';
import { Action } from './actions.tsx';
import { post } from './api.ts';
import { Ago, Badge, Outward, visible } from './parts.tsx';

const LABELS: Record<Asked['kind'], string> = {
  permission: 'Permission',
  plan: 'Plan to approve',
  question: 'Question',
  host: 'Host to reach',
  workflow: 'Change to CI workflows',
};

interface Choice {
  numbers: number[];
  words: string;
}

const NO_CHOICE: Choice = { numbers: [], words: '' };

/** As it would be written on the ticket, where a label outranks a number and a semicolon parts several answers. */
function answerTo({ options }: Question, { numbers, words }: Choice, among: number): string {
  const chosen = numbers.map((number) =>
    options.some(({ label }) => /\d/.test(label)) ? options[number - 1]?.label : number,
  );
  const answer = words.trim() || chosen.join(',');
  return among > 1 ? answer.replaceAll(';', ',') : answer;
}

/** Shown whole, since this is what Allow allows. */
export function Request({ request }: { request: RequestView }): VNode {
  const { ref, code, asked, text, openedAt, url } = request;
  const questions = asked.kind === 'question' ? asked.questions : [];
  const [choices, setChoices] = useState(questions.map(() => NO_CHOICE));
  const [reason, setReason] = useState('');
  const answers = questions.map((question, at) => answerTo(question, choices[at] ?? NO_CHOICE, questions.length));
  const settle = (verb: RequestVerb, words: string) => (): Promise<string> =>
    post('/requests/settle', { ref, code, verb, words });
  return (
    <div class="stack request">
      <p class="facts">
        <Badge tone="warn">{LABELS[asked.kind]}</Badge>
        <Outward url={url}>request {code}</Outward>
        <Ago time={openedAt} />
      </p>
      {asked.kind !== 'question' && <pre class="block">{visible(text)}</pre>}
      {questions.map((question, at) => (
        <Choices
          key={at}
          name={`${ref} ${code} ${at}`}
          question={question}
          choice={choices[at] ?? NO_CHOICE}
          choose={(choice) => setChoices(choices.with(at, choice))}
        />
      ))}
      <div class="buttons">
        {asked.kind === 'question' ? (
          <Action look="primary" isOff={answers.includes('')} act={settle('answer', answers.join('; '))}>
            Answer
          </Action>
        ) : (
          <Action look="primary" act={settle('allow', '')}>
            Allow
          </Action>
        )}
        {asked.kind === 'permission' && <Action act={settle('allow', 'always')}>Allow for the session</Action>}
        <Action act={settle('deny', reason)}>Deny</Action>
        <input
          aria-label="Reason for denying"
          placeholder="Reason for denying (optional)"
          value={reason}
          onInput={({ currentTarget }) => setReason(currentTarget.value)}
        />
      </div>
    </div>
  );
}

function Choices(props: { name: string; question: Question; choice: Choice; choose(choice: Choice): void }): VNode {
  const { name, question, choice, choose } = props;
  function toggle(number: number, isOn: boolean): void {
    const others = question.multiSelect ? choice.numbers.filter((each) => each !== number) : [];
    choose({ words: '', numbers: isOn ? [...others, number] : others });
  }
  return (
    <fieldset class="stack">
      <legend class="said">{question.question}</legend>
      {question.options.map(({ label, description }, at) => (
        <label key={at} class="option">
          <input
            type={question.multiSelect ? 'checkbox' : 'radio'}
            name={name}
            checked={choice.numbers.includes(at + 1)}
            onChange={({ currentTarget }) => toggle(at + 1, currentTarget.checked)}
          />
          <span>
            {label} <span class="quiet">{description}</span>
          </span>
        </label>
      ))}
      <input
        aria-label="Your own answer"
        placeholder="Or your own answer"
        value={choice.words}
        onInput={({ currentTarget }) => choose({ numbers: [], words: currentTarget.value })}
      />
    </fieldset>
  );
}

/** One that it has asked on the ticket, which any reply answers. */
export function OpenQuestion({ session: { question, url } }: { session: SessionView }): VNode {
  return (
    <div class="stack">
      <p class="facts">
        <Badge tone="warn">Question</Badge>
        <Outward url={url}>on the ticket</Outward>
      </p>
      {question && <p class="said quote">{question}</p>}
    </div>
  );
}
