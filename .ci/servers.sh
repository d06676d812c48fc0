# shellcheck shell=bash
# Starting and stopping real servers. Sourced by the scripts beside it.
tickwire=$PWD/target/release/tickwire
# shellcheck disable=SC2034
read -ra protocols <<<"${PROTOCOLS:-bnet rtype arena ronin scene}"
scratch=$(mktemp -d)

clean_up() {
    jobs -pr | xargs -r kill
    rm -r "$scratch"
}
trap clean_up EXIT

# wait_for TEXT FILE
wait_for() {
    for _ in {1..100}; do
        grep -q "$1" "$2" && return
        sleep 0.1
    done
    cat "$2"
    return 1
}

# serve PROTOCOL FLAG...: starts a server on a free loopback port, and sets server and address.
serve() {
    protocol=$1 log=$scratch/$1.log
    : >"$log"
    "$tickwire" serve "$@" --listen 127.0.0.1:0 >"$log" &
    # shellcheck disable=SC2034
    server=$!
    wait_for '^listening on' "$log"
    address=$(sed -n 's/^listening on //p' "$log")
    mapfile -t reach < <(sed -n 's|^login on |--login=http://|p; s|^fingerprint |--fingerprint=|p' "$log")
}

# bot CLIENTS SECONDS FLAG...: plays on the last server started.
bot() {
    # The bots stand for other machines, so they get only the time that the server leaves.
    chrt --idle 0 "$tickwire" bot "$protocol" "$address" "${reach[@]}" --clients "$1" --seconds "$2" --json "${@:3}"
}

stop() {
    kill -INT "$1"
    wait "$1"
}

# total NAME: of the last server started, once it has stopped.
total() {
    sed -n "s/^$1  *//p" "$log"
}

# The usual size of a game.
players() {
    case $1 in
    rtype) echo 4 ;;
    ronin) echo 50 ;;
    *) echo 24 ;;
    esac
}

# expect ARITHMETIC
expect() {
    (($1)) || { echo "expected $1" >&2 && return 1; }
}
