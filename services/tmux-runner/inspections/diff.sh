# Prints the changed files, a line "-", and a stretch of the patch.
# Arguments: the base, the first line, the most lines, the longest line, the most files (0 for none), the most
# bytes, a path, then git.
set -e
base=$1 first=$2 lines=$3 width=$4 files=$5 bytes=$6 path=$7
shift 7
start=$("$@" merge-base HEAD "$base")
index=$("$@" rev-parse --git-path index)
objects=$("$@" rev-parse --git-path objects)

# New files show only once they are in an index, and the agent's own must not change.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
[ ! -f "$index" ] || cp -p "$index" "$scratch/index"
export GIT_INDEX_FILE="$scratch/index" GIT_OBJECT_DIRECTORY="$scratch" GIT_ALTERNATE_OBJECT_DIRECTORIES="$objects"
"$@" -c core.splitIndex=false add --intent-to-add --ignore-errors . >/dev/null 2>&1 || true

set -- "$@" -c core.quotePath=false --literal-pathspecs diff --no-color --no-ext-diff --no-textconv --no-renames \
  --src-prefix=a/ --dst-prefix=b/
# A pipe would hide git's failure, which must not read as "nothing changed".
shown() { "$@" "$start" -- "$path" || { [ $? -gt 128 ] || : >"$scratch/failed"; }; }
[ "$files" = 0 ] || shown "$@" --numstat | head -n "$files"
echo -
shown "$@" | tail -n "+$first" | cut -b "-$width" | head -n "$lines" | head -c "$bytes"
echo .
[ ! -e "$scratch/failed" ]
