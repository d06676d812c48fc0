#include "support.h"

const char SCHEMA[] =
    "scene(kinds("
    "  Pawn: kind(server, goes,"
    "    properties("
    "      x: stream(server, f32, i8) = 0x00000000,"
    "      health: change(server, u8) = 0x64,"
    "      mood: change(owner, string) = 0x00),"
    "    rpcs("
    "      Wave: reliable(owner, others, tuple()),"
    "      Whisper: reliable(server, one, string),"
    "      Heal: reliable(owner, server, u8, u8))),"
    "  Shell: kind(anyone, goes, properties(x: stream(server, f32)), rpcs()),"
    "  Tree: kind(server, goes, properties(place: change(server, array(2, f32))), rpcs())"
    "), messages(Chat: string))";

void expect(bool is_so, const char *what, const char *file, int line) {
    if (!is_so) {
        fprintf(stderr, "%s:%d: expected %s\nlast error: %s\n", file, line, what, tw_last_error());
        exit(EXIT_FAILURE);
    }
}

TwData *one_field(const char *name, TwData *item) {
    TwData *fields = tw_data_struct();
    OK(tw_data_set_field(fields, name, item));
    return fields;
}

bool is_text(const TwData *data, const char *text) {
    const char *found;
    size_t len;
    OK(tw_data_as_string(data, &found, &len));
    return len == strlen(text) && memcmp(found, text, len) == 0;
}

int64_t integer(const TwData *data) {
    int64_t value;
    OK(tw_data_as_integer(data, &value));
    return value;
}

double take_float(TwData *data) {
    double value;
    OK(tw_data_as_float(data, &value));
    tw_data_free(data);
    return value;
}

size_t take_len(TwData *data) {
    size_t len = tw_data_len(data);
    tw_data_free(data);
    return len;
}

static void carry(TwScene *from, TwScene *to, uint64_t now, uint64_t peer) {
    for (;;) {
        TwTransmit transmit;
        OK(tw_poll_transmit(from, &transmit));
        if (transmit.action == TW_ACTION_NONE) {
            return;
        }
        EXPECT(transmit.peer == peer);
        if (transmit.action == TW_ACTION_CLOSE || transmit.action == TW_ACTION_ABORT) {
            OK(tw_handle_closed(to, now, peer));
        } else {
            OK(tw_handle_data(to, now, peer, transmit.bytes, transmit.len));
        }
    }
}

void next_frame(Pair *pair) {
    pair->now += FRAME;
    carry(pair->server, pair->client, pair->now, pair->peer);
    carry(pair->client, pair->server, pair->now, pair->peer);
    OK(tw_handle_timeout(pair->server, pair->now));
    OK(tw_handle_timeout(pair->client, pair->now));
}

TwEvent await(Pair *pair, TwScene *side, TwEventType type) {
    uint64_t deadline = pair->now + 2000000;
    TwEvent event;
    for (OK(tw_poll_event(side, &event)); event.event_type != type; OK(tw_poll_event(side, &event))) {
        if (event.event_type == TW_EVENT_TYPE_NONE) {
            EXPECT(pair->now < deadline);
            next_frame(pair);
        }
    }
    return event;
}

Pair connect_pair(void) {
    Pair pair = {.peer = PEER};
    TwData *settings = one_field("step_interval", tw_data_float(0.01));
    OK(tw_data_set_field(settings, "resume", tw_data_integer(60)));
    OK(tw_server_new(SCHEMA, settings, &pair.server));
    OK(tw_client_new(0, NULL, one_field("resume", tw_data_bool(true)), (const uint8_t *)"A\0a", 3, &pair.client));
    OK(tw_handle_opened(pair.server, 0, PEER, "192.0.2.1:5000", 1200));
    OK(tw_handle_opened(pair.client, 0, PEER, NULL, 1200));

    TwEvent event = await(&pair, pair.server, TW_EVENT_TYPE_HELLO);
    EXPECT(event.credentials_len == 3 && memcmp(event.credentials, "A\0a", 3) == 0);
    pair.id = event.client;
    OK(tw_accept(pair.server, pair.id));
    OK(tw_spawn_owned(pair.server, "Pawn", tw_data_struct(), pair.id, 0, &pair.pawn));

    EXPECT(await(&pair, pair.client, TW_EVENT_TYPE_CONNECTED).client == pair.id);
    event = await(&pair, pair.client, TW_EVENT_TYPE_SPAWNED);
    EXPECT(event.entity == pair.pawn && event.client == pair.id && strcmp(event.kind, "Pawn") == 0);
    EXPECT(integer(tw_data_field(event.data, "health")) == 100);
    return pair;
}

void free_pair(Pair *pair) {
    OK(tw_scene_free(pair->server));
    OK(tw_scene_free(pair->client));
}

int main(void) {
    test_values();
    test_scenes();
    test_steps();
    test_mistakes();
    test_deltas();
    puts("all passed");
    return 0;
}
