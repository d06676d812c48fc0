#include "support.h"

static void a_delta_has_the_documented_bytes(void) {
    uint8_t baseline[] = {0, 0, 0, 0};
    const uint8_t snapshot[] = {0, 0xaa, 0, 0xbb};
    const uint8_t documented[] = {1, 0, 0, 0, 3, 0, 0, 0, 0xaa, 0, 0xbb};
    uint8_t delta[16];
    size_t len;
    FAILS(tw_delta_encode(false, baseline, 4, snapshot, 4, NULL, 0, &len), TOO_LARGE, "11");
    OK(tw_delta_encode(false, baseline, 4, snapshot, 4, delta, len, &len));
    EXPECT(len == sizeof documented && memcmp(delta, documented, len) == 0);
    FAILS(tw_delta_decode(false, baseline, 4, delta, 10, baseline, 4, &len), MALFORMED, "offset");
    OK(tw_delta_decode(false, baseline, 4, delta, 11, baseline, 4, &len));
    EXPECT(len == 4 && memcmp(baseline, snapshot, 4) == 0);
}

static void a_compact_delta_can_change_the_length(void) {
    const uint8_t snapshot[] = {1, 2, 3, 4, 5};
    uint8_t delta[32];
    uint8_t rebuilt[5];
    size_t delta_len;
    size_t len;
    OK(tw_delta_encode(true, snapshot, 2, snapshot, 5, delta, sizeof delta, &delta_len));
    FAILS(tw_delta_decode(true, snapshot, 2, delta, delta_len, rebuilt, 4, &len), TOO_LARGE, "4");
    OK(tw_delta_decode(true, snapshot, 2, delta, delta_len, rebuilt, 5, &len));
    EXPECT(len == 5 && memcmp(rebuilt, snapshot, 5) == 0);
}

static void a_receiver_follows_a_sender_through_loss(void) {
    TwSender *sender = tw_sender_new(0);
    TwFeed *feed = tw_feed_new(true, true, 1200);
    TwReceiver *receiver = tw_receiver_new(0);
    uint8_t world[1000] = {0};
    size_t sent = 0;
    int arrived = 0;
    for (uint32_t tick = 0; tick < 30; tick++) {
        uint64_t now = tick * UINT64_C(33000);
        world[tick * 7] = 1;
        OK(tw_sender_push(sender, tick, world, sizeof world));
        TwBytes packet;
        OK(tw_sender_poll_packet(sender, now, feed, &packet));
        sent += packet.len;
        if (tick % 3 == 1) {
            continue;
        }
        bool is_new;
        uint32_t latest;
        OK(tw_receiver_handle(receiver, packet.bytes, packet.len, &is_new));
        OK(tw_receiver_latest(receiver, &latest, &packet));
        EXPECT(latest == tick && packet.len == sizeof world && !memcmp(packet.bytes, world, packet.len));
        arrived += is_new;
        OK(tw_receiver_poll_packet(receiver, &packet));
        OK(tw_sender_handle(sender, now, feed, packet.bytes, packet.len));
    }
    EXPECT(arrived == 20 && sent < 3 * sizeof world);

    bool is_new;
    FAILS(tw_sender_push(sender, 3, world, 1), INVALID_ARGUMENT, "tick 3");
    FAILS(tw_sender_push(NULL, 3, world, 1), NULL_POINTER, "sender");
    FAILS(tw_sender_handle(sender, 0, NULL, world, 1), NULL_POINTER, "feed");
    FAILS(tw_receiver_handle(receiver, (uint8_t[]){0xee}, 1, &is_new), MALFORMED, "offset");
    tw_sender_free(sender);
    tw_feed_free(feed);
    tw_receiver_free(receiver);
}

void test_deltas(void) {
    a_delta_has_the_documented_bytes();
    a_compact_delta_can_change_the_length();
    a_receiver_follows_a_sender_through_loss();
}
