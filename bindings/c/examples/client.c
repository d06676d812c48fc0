// Joins skirmish, or the server beside this file, and runs for three metres.
// Usage: client ADDRESS FINGERPRINT

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "game.h"

typedef struct {
    uint16_t id;
    // It is 0 until the server has spawned it.
    uint32_t player;
    float start[2];
} Me;

// Says whether the session goes on.
static bool follow_events(TwScene *scene, Me *me) {
    for (;;) {
        TwEvent event;
        check(tw_poll_event(scene, &event));
        switch (event.event_type) {
        case TW_EVENT_TYPE_NONE:
            return true;
        case TW_EVENT_TYPE_CONNECTED:
            me->id = event.client;
            break;
        case TW_EVENT_TYPE_SPAWNED:
            if (event.client == me->id && strcmp(event.kind, "Player") == 0) {
                me->player = event.entity;
                check(tw_data_as_floats(tw_data_field(event.data, "position"), me->start, 2));
                check(tw_set(scene, me->player, "is_ready", tw_data_bool(true)));
            }
            break;
        case TW_EVENT_TYPE_DISCONNECTED:
            fprintf(stderr, "%s\n", event.reason);
            return false;
        default:
            break;
        }
    }
}

static void play_steps(TwScene *scene, const Me *me) {
    // A real game reads its keys here.
    const float heading[2] = {0.0F, me->start[1] > 0 ? -1.0F : 1.0F};
    bool is_due;
    for (check(tw_poll_step(scene, &is_due)); is_due; check(tw_poll_step(scene, &is_due))) {
        TwData *controls = tw_data_struct();
        check(tw_data_set_field(controls, "heading", tw_data_floats(heading, 2)));
        check(tw_data_set_field(controls, "aim", tw_data_floats(me->start, 2)));
        check(tw_data_set_field(controls, "rifle", tw_data_bool(false)));
        check(tw_data_set_field(controls, "rocket", tw_data_bool(false)));
        check(tw_play(scene, me->player, "position", controls, run, NULL));
    }
}

// A real game would also draw each of `tw_drawn` in this way.
static bool has_arrived(TwScene *scene, const Me *me) {
    TwData *data;
    float confirmed[2];
    check(tw_get(scene, me->player, "position", &data));
    take_point(data, confirmed);
    if (fabsf(confirmed[1] - me->start[1]) < 3) {
        return false;
    }
    float drawn[2];
    check(tw_draw(scene, me->player, "position", &data));
    take_point(data, drawn);
    printf("ran from %.2f to %.2f, and is drawn at %.2f\n", me->start[1], confirmed[1], drawn[1]);
    return true;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: client ADDRESS FINGERPRINT\n");
        return 2;
    }
    TwData *settings = tw_data_struct();
    check(tw_data_set_field(settings, "fingerprint", tw_data_string(argv[2])));
    const char *name = "Ada";
    TwScene *scene;
    // With no schema, the client learns the server's.
    check(tw_client_connect(argv[1], NULL, settings, (const uint8_t *)name, strlen(name), &scene));

    Me me = {0};
    bool is_done = false;
    for (check(tw_poll(scene)); !is_done && follow_events(scene, &me); check(tw_poll(scene))) {
        if (me.player != 0) {
            play_steps(scene, &me);
            is_done = has_arrived(scene, &me);
        }
        check(tw_flush(scene));
        wait_for_next_frame();
    }
    check(tw_scene_free(scene));
    return is_done ? 0 : 1;
}
