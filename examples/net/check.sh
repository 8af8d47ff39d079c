#!/usr/bin/env bash
# Runs one of these examples as a user would, on loopback, and checks what it does.
#
#   check.sh echo|chat|count_words directory-of-programs [connections]

set -euo pipefail
programs=$2
connections=${3:-9000}
scratch=$(mktemp -d)
server=
trap '[[ -z $server ]] || kill "$server"; rm -rf "$scratch"' EXIT

fail() { echo "FAILED: $*" >&2; exit 1; }

# expect descriptor pattern: the next line there matches, and is left in $line.
expect() {
  read -r -t 60 line <&"$1" || fail "nothing came where '$2' was expected"
  [[ $line == $2 ]] || fail "got '$line' where '$2' was expected"
  echo "$line"
}

# start program arguments...: sets $server and $port, and puts its output on descriptor 3.
start() {
  exec 3< <(exec "$programs/$1" 127.0.0.1:0 "${@:2}")
  server=$!
  expect 3 'listening on 127.0.0.1:*'
  port=${line##*:}
}

cpu_ticks() { awk '{ print $14 + $15 }' "/proc/$server/stat"; }

check_echo() {
  local most=$(($(ulimit -Hn) - 100))
  ((connections <= most)) || connections=$most
  start echo_server
  coproc "$programs/echo_client" "127.0.0.1:$port" "$connections"
  expect "${COPROC[0]}" "$connections connections returned all * bytes"

  local before quiet=
  for _ in 1 2 3 4 5; do  # The server may first give spare memory back.
    before=$(cpu_ticks)
    sleep 0.5
    if (($(cpu_ticks) == before)); then quiet=yes; break; fi
  done
  [[ $quiet ]] || fail "the server uses CPU while its connections are quiet"

  echo >&"${COPROC[1]}"
  expect "${COPROC[0]}" "$connections connections returned all * bytes"
}

check_chat() {
  start chat_server 0.2
  exec 4<>"/dev/tcp/127.0.0.1/$port"
  expect 4 '\* guest1 joined'
  expect 4 '\* guest1 was idle for too long'
  kill -TERM "$server"
  expect 3 stopped

  start chat_server
  exec 4<>"/dev/tcp/127.0.0.1/$port"
  expect 4 '\* guest1 joined'
  exec 5<>"/dev/tcp/127.0.0.1/$port"
  expect 4 '\* guest2 joined'
  printf 'hello\033[2J\r\n' >&5
  expect 4 'guest2: hello\?\[2J'
  exec 5<&-
  expect 4 '\* guest2 left'
  kill -INT "$server"
  expect 4 '\* the server is stopping'
  expect 3 stopped
  wait "$server"
  server=
}

check_count_words() {
  mkdir -p "$scratch"/{0..9}/{0..9}
  for file in "$scratch"/{0..9}/{0..9}/{0..99}; do printf 'one two\n\tthree\n' >"$file"; done
  ln -s "$scratch" "$scratch/loop"
  exec 3< <("$programs/count_words" "$scratch")
  expect 3 '10000 files, 20000 lines, 30000 words, 150000 bytes'
  exec 3< <("$programs/count_words" "$scratch/absent" 2>&1)
  expect 3 '*absent: No such file or directory'
}

"check_$1"
