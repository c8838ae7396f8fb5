# Starts the tmux server that agents run in, unless it is running. With --stay, waits until that server ends.
unset TMUX TMUX_PANE $withheld
cd /
program=$(command -v "$tmux") || { echo "cannot find $tmux: install tmux 3.2 or later" >&2; exit 1; }
carry_program "$program" "$client"

if ! "$program" -S "$socket" -N list-sessions >/dev/null 2>&1; then
  "$program" -S "$socket" start-server \; set-option -s exit-empty off \; set-option -s exit-unattached off
fi
# The runner's client has no SSH_AUTH_SOCK, and tmux would take that as a reason to hide the server's from agents.
"$program" -S "$socket" set-option -s exit-empty off \; set-option -g update-environment ''

if [ "${1:-}" = --stay ]; then exec "$program" -S "$socket" wait-for the-loop-server-ends; fi
