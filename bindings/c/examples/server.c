// A server on which skirmish's players can run about. It stops when the last one has left.
// Usage: server ADDRESS

#include <stdio.h>

#include "game.h"

// Skirmish's players, and the rockets that its clients predict, as
// `tickwire serve scene --game skirmish --print-schema` gives them.
static const char SCHEMA[] =
    "scene(kinds(Player: kind(server, goes, properties("
    "  name: spawn(server, string),"
    "  position: stream(server, array(2, range(-32, 32, 0.005)), struct("
    "    heading: array(2, range(-1, 1, 0.125)), aim: array(2, range(-32, 32, 0.005)),"
    "    rifle: bool, rocket: bool)),"
    "  aim: stream(server, array(2, range(-32, 32, 0.05))),"
    "  reload: stream(server, u16) = 0x0000,"
    "  health: change(server, u8) = 0x64,"
    "  respawn_in: change(server, u8) = 0x00,"
    "  score: change(server, u16) = 0x0000,"
    "  is_ready: change(owner, bool) = 0x00,"
    "  wants_rewind: change(owner, bool) = 0x00"
    "), rpcs()), Rocket: kind(server, goes, properties("
    "  position: stream(server, array(2, range(-32, 32, 0.005))),"
    "  direction: spawn(server, array(2, range(-1, 1, 0.001)))"
    "), rpcs())), messages())";

static const float START[2] = {-5.0F, 0.0F};

static void admit(TwScene *scene, uint16_t client) {
    char name[32];
    snprintf(name, sizeof name, "Player %d", client);
    TwData *player = tw_data_struct();
    check(tw_data_set_field(player, "name", tw_data_string(name)));
    check(tw_data_set_field(player, "position", tw_data_floats(START, 2)));
    check(tw_data_set_field(player, "aim", tw_data_floats(START, 2)));

    uint32_t entity;
    check(tw_accept(scene, client));
    check(tw_spawn_owned(scene, "Player", player, client, 0, &entity));
    printf("client %d joined\n", client);
}

// Says whether anyone is left, or nobody has come yet.
static bool follow_events(TwScene *scene, int *players) {
    for (;;) {
        TwEvent event;
        float end[2];
        check(tw_poll_event(scene, &event));
        switch (event.event_type) {
        case TW_EVENT_TYPE_NONE:
            return true;
        case TW_EVENT_TYPE_HELLO:
            admit(scene, event.client);
            ++*players;
            break;
        case TW_EVENT_TYPE_DESPAWNED:
            check(tw_data_as_floats(tw_data_field(event.data, "position"), end, 2));
            printf("client %d got to %.2f, %.2f\n", event.client, end[0], end[1]);
            break;
        case TW_EVENT_TYPE_DISCONNECTED:
            printf("client %d is gone: %s\n", event.client, event.reason);
            if (--*players == 0) {
                return false;
            }
            break;
        default:
            break;
        }
    }
}

static void play_steps(TwScene *scene) {
    TwData *players;
    check(tw_entities(scene, "Player", &players));
    bool is_due;
    for (check(tw_poll_step(scene, &is_due)); is_due; check(tw_poll_step(scene, &is_due))) {
        for (size_t index = 0; index < tw_data_len(players); index++) {
            uint32_t player;
            check(tw_data_as_entity(tw_data_item(players, index), &player));
            check(tw_play(scene, player, "position", NULL, run, NULL));
        }
    }
    tw_data_free(players);
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: server ADDRESS\n");
        return 2;
    }
    TwData *settings = tw_data_struct();
    check(tw_data_set_field(settings, "step_interval", tw_data_float(1.0 / 60)));
    // Skirmish's own clients know more kinds than this server does.
    check(tw_data_set_field(settings, "allow_evolution", tw_data_bool(true)));
    TwScene *scene;
    check(tw_server_listen(argv[1], SCHEMA, settings, &scene));

    uint16_t port;
    char fingerprint[65];
    check(tw_local_port(scene, &port));
    check(tw_fingerprint(scene, fingerprint, sizeof fingerprint));
    printf("port %d\nfingerprint %s\n", port, fingerprint);
    fflush(stdout);

    int players = 0;
    for (check(tw_poll(scene)); follow_events(scene, &players); check(tw_poll(scene))) {
        play_steps(scene);
        check(tw_flush(scene));
        wait_for_next_frame();
    }
    check(tw_scene_free(scene));
    return 0;
}
