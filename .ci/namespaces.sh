# shellcheck shell=bash
# Hosts in network namespaces, which are removed on exit. Sourced by .ci/nat and .ci/discover, after
# .ci/servers.sh. TICKWIRE names a binary to use in place of a fresh debug build.
[[ -n ${TICKWIRE:-} ]] || cargo build --locked -p tickwire
# shellcheck disable=SC2034
tickwire=$(realpath "${TICKWIRE:-target/debug/tickwire}")
prefix=tickwire-$$
made=()

take_down() {
    jobs -pr | xargs -r kill
    wait
    for name in "${made[@]}"; do ip netns delete "$prefix-$name"; done
    made=()
}
trap 'take_down; clean_up' EXIT

# inside HOST COMMAND...
inside() {
    ip netns exec "$prefix-$1" "${@:2}"
}

add_host() {
    ip netns add "$prefix-$1"
    made+=("$1")
    inside "$1" ip link set lo up
    inside "$1" sh -c 'echo 1 >/proc/sys/net/ipv4/ip_forward'
}

# attach HOST GATEWAY NETWORK: the gateway is NETWORK.1, and the host NETWORK.2.
attach() {
    inside "$1" ip link add wan type veth peer name "$1" netns "$prefix-$2"
    inside "$2" ip address add "$3.1/24" dev "$1"
    inside "$2" ip link set "$1" up
    inside "$1" ip address add "$3.2/24" dev wan
    inside "$1" ip link set wan up
    inside "$1" ip route add default via "$3.1"
}
