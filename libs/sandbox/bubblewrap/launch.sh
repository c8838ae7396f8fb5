# Runs outside: $1 is the seccomp filter, and the rest is bubblewrap's command.
filter=$1
shift
# These go to the whole process group. They would kill bubblewrap first, and leave the agent no time to save.
trap '' TERM INT QUIT
# bubblewrap stays as process 1, whose environment can be read inside. The agent's comes by a pipe, and so in no argument.
exec env -i TERM="${TERM:-dumb}" "$@" 7<"$filter" 8<<GIT 9<<VARIABLES
$THE_LOOP_SANDBOX_GIT
GIT
$THE_LOOP_SANDBOX_VARIABLES
VARIABLES
