# Runs inside: $1 is socat, $2 the gateway's socket, $3 its port and then those that it forwards, and the rest is the command.
. /dev/fd/9
exec 9<&-
listens() {
  while read -r _ address _ state _; do [ "$address $state" = "0100007F:$1 0A" ] && return; done </proc/net/tcp
  return 1
}
# The list above takes the kernel ten milliseconds, and this count none. Nothing else has a socket yet.
all_listen() {
  while read -r kind _ count _; do [ "$kind" = TCP: ] && [ "$count" -ge $# ] && return; done </proc/net/sockstat
  return 1
} 2>/dev/null
for port in $3; do
  # The socket's whole path may be too long to name. It is away for a moment when the gateway is replaced.
  way="UNIX-CONNECT:${2##*/},retry=50,interval=0.1"
  [ "$port" = "${3%% *}" ] || way="PROXY:127.0.0.1:localhost:$port,proxyport=${3%% *}"
  # In a session of its own, so that no Ctrl-C or SIGTERM cuts the agent off.
  (cd "${2%/*}" && setsid "$1" -t 600 "TCP4-LISTEN:$port,bind=127.0.0.1,fork,reuseaddr,nodelay,backlog=256" "$way" &) </dev/null >/dev/null 2>&1
done
for port in $3; do
  tries=0
  until all_listen $3 || { [ $tries -gt 20 ] && listens "$(printf %04X "$port")"; }; do
    [ $((tries += 1)) -lt 3000 ] || { echo "the sandbox cannot listen on port $port" >&2; exit 125; }
    sleep 0.002
  done
done
shift 3
exec "$@"
