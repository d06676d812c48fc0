#include "support.h"

enum { RUN = 1, FIRE = 2 };

typedef struct {
    int replays;
    // How far behind its true place the server saw the pawn when it rewound.
    double lag;
} Notes;

static double x_of(TwScene *scene, uint32_t entity) {
    TwData *x;
    OK(tw_get(scene, entity, "x", &x));
    return take_float(x);
}

static void move(TwScene *scene, const TwStep *step, const TwData *input, void *user) {
    Notes *notes = user;
    notes->replays += step->is_replay;
    if (input == NULL) {
        return;
    }
    double x = x_of(scene, step->entity);
    if (integer(input) == RUN) {
        OK(tw_set(scene, step->entity, "x", tw_data_float(x + 1)));
    }
    TwData *data;
    OK(tw_children(scene, "Shell", &data));
    if (take_len(data) == 0 && integer(input) == FIRE) {
        uint32_t shell;
        OK(tw_spawn(scene, "Shell", one_field("x", tw_data_float(0)), step->entity, &shell));
        OK(tw_teleport(scene, shell, "x", tw_data_float(x)));
    }
    // At first the view is from before the history began.
    if (step->is_server && tw_rewind(scene, step->view, step->entity, "x", &data) == TW_STATUS_OK) {
        notes->lag = x - take_float(data);
    }
}

static void meddle(TwScene *scene, const TwStep *step, const TwData *input, void *user) {
    (void)input;
    TwEvent event;
    FAILS(tw_scene_free(scene), UNAVAILABLE, "inside");
    FAILS(tw_poll_event(scene, &event), UNAVAILABLE, "inside");
    FAILS(tw_handle_timeout(scene, 0), UNAVAILABLE, "inside");
    FAILS(tw_play(scene, step->entity, "x", tw_data_integer(0), meddle, NULL), UNAVAILABLE, "inside");
    FAILS(tw_call(scene, step->entity, "Wave", tw_data_list()), UNAVAILABLE, "prediction");
    *(bool *)user = true;
}

static bool is_step_due(TwScene *scene) {
    bool is_due;
    OK(tw_poll_step(scene, &is_due));
    return is_due;
}

static void play_frame(Pair *pair, int input, Notes *notes) {
    next_frame(pair);
    TwEvent event;
    do {
        OK(tw_poll_event(pair->server, &event));
    } while (event.event_type != TW_EVENT_TYPE_NONE);
    while (is_step_due(pair->server)) {
        OK(tw_play(pair->server, pair->pawn, "x", NULL, move, notes));
    }
    while (is_step_due(pair->client)) {
        OK(tw_play(pair->client, pair->pawn, "x", tw_data_integer(input), move, notes));
    }
}

static void a_client_predicts_its_moves_and_its_spawns(void) {
    Pair pair = connect_pair();
    Notes notes = {0};
    OK(tw_keep_history(pair.server, "Pawn", "x"));
    for (int frame = 0; frame < 100; frame++) {
        play_frame(&pair, RUN, &notes);
    }
    TwData *data;
    OK(tw_draw(pair.client, pair.pawn, "x", &data));
    EXPECT(x_of(pair.server, pair.pawn) > 50 && take_float(data) > x_of(pair.client, pair.pawn));
    EXPECT(notes.replays > 0 && notes.lag > 0);

    uint32_t predicted = 0;
    for (int frame = 0; frame < 30; frame++) {
        play_frame(&pair, FIRE, &notes);
        OK(tw_drawn(pair.client, "Shell", &data));
        if (predicted == 0 && tw_data_len(data) == 1) {
            OK(tw_data_as_entity(tw_data_item(data, 0), &predicted));
        }
        tw_data_free(data);
    }
    TwEvent matched = await(&pair, pair.client, TW_EVENT_TYPE_MATCHED);
    EXPECT(matched.predicted == predicted && matched.entity != predicted);
    EXPECT(x_of(pair.client, matched.entity) == x_of(pair.server, pair.pawn));

    bool has_run = false;
    while (!is_step_due(pair.client)) {
        next_frame(&pair);
    }
    OK(tw_play(pair.client, pair.pawn, "x", tw_data_integer(0), meddle, &has_run));
    EXPECT(has_run);
    free_pair(&pair);
}

static void the_server_steers_a_bot_in_steps_of_its_own(void) {
    Pair pair = connect_pair();
    Notes notes = {0};
    uint32_t bot;
    OK(tw_keep_history(pair.server, "Pawn", "x"));
    OK(tw_spawn(pair.server, "Pawn", tw_data_struct(), 0, &bot));
    FAILS(tw_play(pair.server, bot, "x", NULL, move, &notes), NOT_IN_STEP, "step");
    for (int frame = 0; frame < 5; frame++) {
        next_frame(&pair);
        OK(tw_step(pair.server, pair.now));
        OK(tw_play(pair.server, bot, "x", tw_data_integer(RUN), move, &notes));
    }
    EXPECT(x_of(pair.server, bot) == 5);
    free_pair(&pair);
}

void test_steps(void) {
    a_client_predicts_its_moves_and_its_spawns();
    the_server_steers_a_bot_in_steps_of_its_own();
}
