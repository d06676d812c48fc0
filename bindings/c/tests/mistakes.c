#include <math.h>

#include "support.h"

#define NULL_FAILS(call, name) FAILS(call, NULL_POINTER, "`" name "`")

static void a_null_scene_is_an_error(void) {
    TwData *data = tw_data_none();
    TwData *out = data;
    NULL_FAILS(tw_get(NULL, 1, "x", &out), "scene");
    EXPECT(out == NULL);
    NULL_FAILS(tw_set(NULL, 1, "x", data), "scene");
    NULL_FAILS(tw_poll(NULL), "scene");
    NULL_FAILS(tw_accept(NULL, 1), "scene");
    NULL_FAILS(tw_handle_timeout(NULL, 0), "scene");
    OK(tw_scene_free(NULL));
}

static void a_null_argument_is_an_error_and_changes_nothing(Pair *pair) {
    TwScene *server = pair->server;
    TwScene *made;
    TwData *data;
    uint32_t entity;
    uint64_t request;
    NULL_FAILS(tw_server_new(NULL, tw_data_struct(), &made), "schema");
    NULL_FAILS(tw_server_new(SCHEMA, NULL, NULL), "scene");
    NULL_FAILS(tw_server_listen(NULL, SCHEMA, NULL, &made), "address");
    NULL_FAILS(tw_client_connect(NULL, NULL, NULL, NULL, 0, &made), "address");
    NULL_FAILS(tw_client_new(0, NULL, NULL, NULL, 3, &made), "credentials");
    NULL_FAILS(tw_poll_event(server, NULL), "event");
    NULL_FAILS(tw_poll_transmit(server, NULL), "transmit");
    NULL_FAILS(tw_handle_data(server, 0, PEER, NULL, 1), "bytes");
    NULL_FAILS(tw_kick(server, pair->id, NULL), "reason");
    NULL_FAILS(tw_get(server, pair->pawn, NULL, &data), "property");
    NULL_FAILS(tw_get(server, pair->pawn, "x", NULL), "value");
    NULL_FAILS(tw_set(server, pair->pawn, NULL, tw_data_none()), "property");
    NULL_FAILS(tw_set(server, pair->pawn, "x", NULL), "value");
    NULL_FAILS(tw_call(server, pair->pawn, "Wave", NULL), "arguments");
    NULL_FAILS(tw_request(server, pair->pawn, NULL, tw_data_none(), 1, &request), "rpc");
    NULL_FAILS(tw_broadcast(server, NULL, tw_data_none()), "message");
    NULL_FAILS(tw_play(server, pair->pawn, "x", NULL, NULL, NULL), "function");
    NULL_FAILS(tw_spawn(server, NULL, tw_data_struct(), 0, &entity), "kind");
    NULL_FAILS(tw_spawn(server, "Pawn", tw_data_struct(), 0, NULL), "entity");
    NULL_FAILS(tw_data_push(NULL, tw_data_none()), "list");
    NULL_FAILS(tw_data_as_float(NULL, &(double){0}), "data");
    EXPECT(!tw_data_string(NULL) && !tw_data_some(NULL) && !tw_data_bytes(NULL, 1));
    EXPECT(!tw_data_field(NULL, "x") && !tw_data_item(NULL, 0) && !tw_data_clone(NULL));
    OK(tw_entities(server, "Pawn", &data));
    EXPECT(take_len(data) == 1);
}

static void a_bad_name_is_in_the_message(Pair *pair) {
    TwScene *server = pair->server;
    TwData *data;
    uint32_t entity;
    FAILS(tw_get(server, pair->pawn, "helth", &data), NOT_IN_SCHEMA, "Pawn has no property \"helth\"");
    FAILS(tw_draw(pair->client, pair->pawn, "", &data), NOT_IN_SCHEMA, "no property");
    FAILS(tw_set(server, pair->pawn, "helth", tw_data_integer(1)), NOT_IN_SCHEMA, "helth");
    FAILS(tw_call(server, pair->pawn, "Wove", tw_data_list()), NOT_IN_SCHEMA, "Wove");
    FAILS(tw_broadcast(server, "Chit", tw_data_list()), NOT_IN_SCHEMA, "Chit");
    FAILS(tw_entities(server, "Prawn", &data), NOT_IN_SCHEMA, "Prawn");
    FAILS(tw_keep_history(server, "Pawn", "y"), NOT_IN_SCHEMA, "\"y\"");
    FAILS(tw_spawn(server, "Prawn", tw_data_struct(), 0, &entity), NOT_IN_SCHEMA, "Prawn");
    FAILS(tw_spawn(server, "Pawn", one_field("y", tw_data_none()), 0, &entity), NOT_IN_SCHEMA, "health");
    FAILS(tw_get(server, pair->pawn, "\xc3", &data), INVALID_ARGUMENT, "UTF-8");
    FAILS(tw_get(server, 0, "x", &data), UNKNOWN_ENTITY, "0");
    FAILS(tw_set(server, UINT32_MAX, "x", tw_data_float(0)), UNKNOWN_ENTITY, "4294967295");
    FAILS(tw_despawn(pair->client, UINT32_MAX), UNKNOWN_ENTITY, "gone");
    FAILS(tw_accept(server, 999), NOT_CONNECTED, "not connected");
}

static void a_wrong_type_is_told_the_shape(Pair *pair) {
    TwScene *server = pair->server;
    uint32_t entity;
    FAILS(tw_set(server, pair->pawn, "health", tw_data_string("1")), WRONG_SHAPE, "which is u8");
    FAILS(tw_set(server, pair->pawn, "health", tw_data_integer(256)), WRONG_SHAPE, "\"health\"");
    FAILS(tw_set(server, pair->pawn, "x", tw_data_float(NAN)), NOT_FINITE, "\"x\"");
    FAILS(tw_call(server, pair->pawn, "Wave", tw_data_none()), WRONG_SHAPE, "tuple()");
    FAILS(tw_spawn(server, "Shell", tw_data_struct(), 0, &entity), WRONG_SHAPE, "x:f32");
    FAILS(tw_spawn(server, "Shell", tw_data_list(), 0, &entity), WRONG_SHAPE, "a struct");
}

static void a_function_for_another_side_is_refused(Pair *pair) {
    uint16_t port;
    char fingerprint[65];
    TwData *data;
    FAILS(tw_accept(pair->client, 1), UNAVAILABLE, "only a server");
    FAILS(tw_drawn(pair->server, "Pawn", &data), UNAVAILABLE, "only a client");
    FAILS(tw_poll(pair->server), UNAVAILABLE, "no sockets");
    FAILS(tw_flush(pair->client), UNAVAILABLE, "no sockets");
    FAILS(tw_local_port(pair->server, &port), UNAVAILABLE, "listens");
    FAILS(tw_fingerprint(pair->client, fingerprint, sizeof fingerprint), UNAVAILABLE, "listens");
    FAILS(tw_set(pair->client, pair->pawn, "health", tw_data_integer(1)), NOT_AUTHORITY, "health");
    FAILS(tw_handle_timeout(pair->server, (uint64_t)-1), INVALID_ARGUMENT, "time");
}

static void a_bad_schema_setting_or_address_makes_no_scene(void) {
    TwScene *scene;
    FAILS(tw_server_new("scene(kinds(", NULL, &scene), INVALID_ARGUMENT, "schema");
    FAILS(tw_server_new(SCHEMA, one_field("bugdet", tw_data_integer(1)), &scene), INVALID_ARGUMENT, "bugdet");
    FAILS(tw_server_new(SCHEMA, one_field("max_rewind", tw_data_float(-1)), &scene), INVALID_ARGUMENT, "seconds");
    FAILS(tw_server_listen("127.0.0.1", SCHEMA, NULL, &scene), IO, "127.0.0.1");
    TwData *settings = one_field("fingerprint", tw_data_string("abc"));
    FAILS(tw_client_connect("127.0.0.1:1", NULL, settings, NULL, 0, &scene), INVALID_ARGUMENT, "hex");
    EXPECT(scene == NULL);
}

void test_mistakes(void) {
    Pair pair = connect_pair();
    a_null_scene_is_an_error();
    a_null_argument_is_an_error_and_changes_nothing(&pair);
    a_bad_name_is_in_the_message(&pair);
    a_wrong_type_is_told_the_shape(&pair);
    a_function_for_another_side_is_refused(&pair);
    a_bad_schema_setting_or_address_makes_no_scene();
    free_pair(&pair);
}
