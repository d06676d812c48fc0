#include "support.h"

static void properties_go_both_ways(Pair *pair) {
    OK(tw_set(pair->server, pair->pawn, "health", tw_data_integer(75)));
    TwEvent event = await(pair, pair->client, TW_EVENT_TYPE_CHANGED);
    EXPECT(strcmp(event.name, "health") == 0 && integer(event.data) == 75);

    OK(tw_set(pair->client, pair->pawn, "mood", tw_data_string("rude")));
    event = await(pair, pair->server, TW_EVENT_TYPE_CHANGED);
    EXPECT(event.client == pair->id && is_text(event.data, "rude"));
    OK(tw_correct(pair->server, pair->pawn, "mood", tw_data_string("")));
    EXPECT(is_text(await(pair, pair->client, TW_EVENT_TYPE_CORRECTED).data, ""));
}

static void authority_is_handed_over(Pair *pair) {
    bool has_authority;
    OK(tw_has_authority(pair->server, pair->pawn, "mood", &has_authority));
    EXPECT(!has_authority);
    OK(tw_set_authority(pair->server, pair->pawn, "health", true));
    await(pair, pair->client, TW_EVENT_TYPE_GRANTED);
    OK(tw_has_authority(pair->client, pair->pawn, "health", &has_authority));
    EXPECT(has_authority);

    uint16_t owner;
    OK(tw_set_owner(pair->server, pair->pawn, TW_SERVER));
    EXPECT(await(pair, pair->client, TW_EVENT_TYPE_OWNER_CHANGED).client == TW_SERVER);
    OK(tw_owner(pair->client, pair->pawn, &owner));
    EXPECT(owner == TW_SERVER);
}

static void calls_and_messages_arrive(Pair *pair) {
    OK(tw_call(pair->client, pair->pawn, "Wave", tw_data_list()));
    TwEvent event = await(pair, pair->server, TW_EVENT_TYPE_CALL);
    EXPECT(strcmp(event.name, "Wave") == 0 && event.client == pair->id && event.request == 0);
    OK(tw_call_to(pair->server, pair->pawn, pair->id, "Whisper", tw_data_string("psst")));
    EXPECT(is_text(await(pair, pair->client, TW_EVENT_TYPE_CALL).data, "psst"));
    OK(tw_send(pair->client, TW_SERVER, "Chat", tw_data_string("hi")));
    EXPECT(is_text(await(pair, pair->server, TW_EVENT_TYPE_MESSAGE).data, "hi"));
}

static void each_request_gets_one_outcome(Pair *pair) {
    uint64_t asked[3];
    uint64_t heard[3];
    for (int each = 0; each < 3; each++) {
        OK(tw_request(pair->client, pair->pawn, "Heal", tw_data_integer(5), 1, &asked[each]));
        heard[each] = await(pair, pair->server, TW_EVENT_TYPE_CALL).request;
    }
    FAILS(tw_reply(pair->server, heard[1], tw_data_string("5")), WRONG_SHAPE, "u8");
    OK(tw_reply(pair->server, heard[1], tw_data_integer(105)));
    FAILS(tw_reply(pair->server, heard[1], tw_data_integer(105)), INVALID_ARGUMENT, "no request");
    OK(tw_reply_error(pair->server, heard[0], "no medic"));

    TwEvent event = await(pair, pair->client, TW_EVENT_TYPE_REPLY);
    EXPECT(event.request == asked[1] && integer(event.data) == 105);
    event = await(pair, pair->client, TW_EVENT_TYPE_REPLY);
    EXPECT(event.request == asked[0] && !event.data && strcmp(event.reason, "no medic") == 0);
    event = await(pair, pair->client, TW_EVENT_TYPE_REPLY);
    EXPECT(event.request == asked[2] && strstr(event.reason, "in time"));
}

static void a_client_asks_for_a_child(Pair *pair) {
    uint64_t request;
    uint32_t shell;
    uint32_t parent;
    TwData *values = one_field("x", tw_data_integer(2));
    OK(tw_request_spawn(pair->client, "Shell", values, pair->pawn, &request));
    await(pair, pair->server, TW_EVENT_TYPE_SPAWNED);
    TwEvent event = await(pair, pair->client, TW_EVENT_TYPE_REPLY);
    EXPECT(event.request == request);
    OK(tw_data_as_entity(event.data, &shell));
    OK(tw_parent(pair->client, shell, &parent));
    EXPECT(parent == pair->pawn);
    OK(tw_despawn(pair->client, shell));
    EXPECT(await(pair, pair->server, TW_EVENT_TYPE_DESPAWNED).entity == shell);
}

static void a_hidden_entity_is_not_sent(Pair *pair) {
    uint32_t shell;
    TwData *shells;
    OK(tw_spawn(pair->server, "Shell", one_field("x", tw_data_float(1)), 0, &shell));
    OK(tw_set_visible_by_default(pair->server, shell, false));
    OK(tw_set_priority(pair->server, shell, 10));
    OK(tw_broadcast(pair->server, "Chat", tw_data_string("later")));
    await(pair, pair->client, TW_EVENT_TYPE_MESSAGE);
    OK(tw_entities(pair->client, "Shell", &shells));
    EXPECT(take_len(shells) == 0);
    OK(tw_set_visible(pair->server, shell, pair->id, true));
    EXPECT(await(pair, pair->client, TW_EVENT_TYPE_SPAWNED).entity == shell);
    OK(tw_reset_visible(pair->server, shell, pair->id));
    EXPECT(await(pair, pair->client, TW_EVENT_TYPE_DESPAWNED).entity == shell);
}

static uint32_t plant(Pair *pair, float x) {
    uint32_t tree;
    TwData *values = one_field("place", tw_data_floats((float[]){x, 0}, 2));
    OK(tw_spawn(pair->server, "Tree", values, 0, &tree));
    return tree;
}

static void a_client_sees_only_what_is_near_its_focus(Pair *pair) {
    FAILS(tw_locate(pair->server, "Pawn", "mood"), WRONG_SHAPE, "floats");
    OK(tw_locate(pair->server, "Tree", "place"));
    plant(pair, 100);
    uint32_t near = plant(pair, 1);
    OK(tw_set_focus(pair->server, pair->id, near, 10));
    EXPECT(await(pair, pair->client, TW_EVENT_TYPE_SPAWNED).entity == near);
    TwData *trees;
    OK(tw_entities(pair->client, "Tree", &trees));
    EXPECT(take_len(trees) == 1);
}

static void an_entity_changes_its_parent(Pair *pair) {
    uint32_t tree = plant(pair, 0);
    await(pair, pair->client, TW_EVENT_TYPE_SPAWNED);
    OK(tw_set_parent(pair->server, tree, pair->pawn));
    TwEvent event = await(pair, pair->client, TW_EVENT_TYPE_PARENT_CHANGED);
    EXPECT(event.entity == tree && event.parent == pair->pawn);
}

static void a_blocked_peer_is_sent_nothing(Pair *pair) {
    TwTransmit transmit;
    OK(tw_handle_blocked(pair->server, pair->now, PEER, true));
    OK(tw_broadcast(pair->server, "Chat", tw_data_string("wait")));
    OK(tw_poll_transmit(pair->server, &transmit));
    EXPECT(transmit.action == TW_ACTION_NONE);
    OK(tw_handle_blocked(pair->server, pair->now, PEER, false));
    uint64_t deadline;
    OK(tw_poll_timeout(pair->server, &deadline));
    EXPECT(deadline <= pair->now);
    EXPECT(is_text(await(pair, pair->client, TW_EVENT_TYPE_MESSAGE).data, "wait"));
}

static void a_client_has_the_schema_the_time_and_figures(Pair *pair) {
    TwData *schema;
    const char *text;
    size_t len;
    OK(tw_schema(pair->client, &schema));
    OK(tw_data_as_string(schema, &text, &len));
    EXPECT(len > 20 && memcmp(text, "scene(kinds(Pawn:", 17) == 0);
    tw_data_free(schema);

    uint64_t now;
    TwStats stats;
    OK(tw_now(pair->client, &now));
    OK(tw_stats(pair->client, 0, &stats));
    EXPECT(now == pair->now && stats.bytes_received > len);
    OK(tw_server_time(pair->client, &now));
    EXPECT(now + 3 * FRAME > pair->now && now < pair->now + 3 * FRAME);
}

static void a_client_resumes_with_what_it_missed(Pair *pair) {
    // Its ticket has to get there and be answered.
    for (int frame = 0; frame < 5; frame++) {
        next_frame(pair);
    }
    OK(tw_handle_closed(pair->server, pair->now, PEER));
    OK(tw_handle_closed(pair->client, pair->now, PEER));
    EXPECT(await(pair, pair->server, TW_EVENT_TYPE_SUSPENDED).client == pair->id);
    await(pair, pair->client, TW_EVENT_TYPE_SUSPENDED);
    FAILS(tw_send(pair->client, TW_SERVER, "Chat", tw_data_string("hi")), NOT_CONNECTED, "Chat");
    OK(tw_set(pair->server, pair->pawn, "health", tw_data_integer(3)));

    bool must_dial = false;
    FAILS(tw_poll_dial(pair->server, &must_dial), UNAVAILABLE, "only a client");
    for (int frame = 0; frame < 100 && !must_dial; frame++) {
        next_frame(pair);
        OK(tw_poll_dial(pair->client, &must_dial));
    }
    pair->peer++;
    OK(tw_handle_opened(pair->server, pair->now, pair->peer, NULL, 1200));
    OK(tw_handle_opened(pair->client, pair->now, pair->peer, NULL, 1200));
    EXPECT(await(pair, pair->server, TW_EVENT_TYPE_RESUMED).client == pair->id);
    EXPECT(integer(await(pair, pair->client, TW_EVENT_TYPE_CHANGED).data) == 3);
    await(pair, pair->client, TW_EVENT_TYPE_RESUMED);
}

static void a_kicked_client_is_told_why(Pair *pair) {
    OK(tw_kick(pair->server, pair->id, "cheating"));
    EXPECT(strstr(await(pair, pair->client, TW_EVENT_TYPE_DISCONNECTED).reason, "cheating"));
}

static void a_client_that_leaves_takes_its_entity(Pair *pair) {
    OK(tw_disconnect(pair->client));
    EXPECT(await(pair, pair->server, TW_EVENT_TYPE_DESPAWNED).entity == pair->pawn);
    EXPECT(strstr(await(pair, pair->server, TW_EVENT_TYPE_DISCONNECTED).reason, "left"));
}

void test_scenes(void) {
    void (*const tests[])(Pair *) = {
        properties_go_both_ways,
        authority_is_handed_over,
        calls_and_messages_arrive,
        each_request_gets_one_outcome,
        a_client_asks_for_a_child,
        a_hidden_entity_is_not_sent,
        a_client_sees_only_what_is_near_its_focus,
        an_entity_changes_its_parent,
        a_blocked_peer_is_sent_nothing,
        a_client_has_the_schema_the_time_and_figures,
        a_client_resumes_with_what_it_missed,
        a_kicked_client_is_told_why,
        a_client_that_leaves_takes_its_entity,
    };
    for (size_t index = 0; index < sizeof tests / sizeof *tests; index++) {
        Pair pair = connect_pair();
        tests[index](&pair);
        free_pair(&pair);
    }
}
