/** Linux refuses a single argument of 128 KiB or more. */
export function fitsInArgument(prompt: string): boolean {
  return Buffer.byteLength(prompt) < 120_000;
}

/** Stands in for a prompt that is too long for an argument, under that prompt's own header. */
export function promptToFollow(prompt: string, file?: string): string {
  const where = file
    ? `It is in ${file}; read that file.`
    : 'It follows as the next message. Do nothing until it comes.';
  return `${prompt.slice(0, prompt.indexOf('\n'))}\nThis message is too long for a command line. ${where}`;
}
