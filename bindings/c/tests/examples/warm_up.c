// Added to the examples when they are tested. Under valgrind a first handshake can take more than
// the ten seconds that are allowed, for seeding and for translating code. So before `main`, this
// tries until one has got through.

#include <stdio.h>
#include <stdlib.h>
#include <tickwire.h>

static bool shake_hands(void) {
    TwScene *server;
    TwScene *client;
    uint16_t port;
    char address[32];
    char fingerprint[65];
    if (tw_server_listen("127.0.0.1:0", "scene(kinds(), messages())", NULL, &server) ||
        tw_local_port(server, &port) || tw_fingerprint(server, fingerprint, sizeof fingerprint)) {
        abort();
    }
    snprintf(address, sizeof address, "127.0.0.1:%d", port);
    TwData *settings = tw_data_struct();
    if (tw_data_set_field(settings, "fingerprint", tw_data_string(fingerprint)) ||
        tw_client_connect(address, NULL, settings, NULL, 0, &client)) {
        abort();
    }
    // The first event is the server's hello, or the client's timeout.
    TwEvent event = {0};
    for (int turn = 0; event.event_type == TW_EVENT_TYPE_NONE; turn++) {
        TwScene *side = turn % 2 ? server : client;
        if (tw_poll(side) || tw_poll_event(side, &event) || tw_flush(side)) {
            abort();
        }
    }
    tw_scene_free(client);
    tw_scene_free(server);
    return event.event_type == TW_EVENT_TYPE_HELLO;
}

__attribute__((constructor)) static void warm_up(void) {
    while (!shake_hands()) {
    }
}
