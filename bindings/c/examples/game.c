#include "game.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <threads.h>

// In metres a second.
static const float RUNNING_SPEED = 6.0F;

void check(TwStatus status) {
    if (status != TW_STATUS_OK) {
        fprintf(stderr, "tickwire: %s\n", tw_last_error());
        exit(EXIT_FAILURE);
    }
}

void wait_for_next_frame(void) {
    thrd_sleep(&(struct timespec){.tv_nsec = 8000000}, NULL);
}

void take_point(TwData *data, float point[2]) {
    check(tw_data_as_floats(data, point, 2));
    tw_data_free(data);
}

void run(TwScene *scene, const TwStep *step, const TwData *controls, void *user) {
    (void)user;
    if (controls == NULL) {
        return;
    }
    float heading[2];
    check(tw_data_as_floats(tw_data_field(controls, "heading"), heading, 2));
    float speed = RUNNING_SPEED / fmaxf(hypotf(heading[0], heading[1]), 1.0F);

    TwData *data;
    float position[2];
    check(tw_get(scene, step->entity, "position", &data));
    take_point(data, position);
    for (int axis = 0; axis < 2; axis++) {
        position[axis] += heading[axis] * speed * (float)step->interval;
    }
    check(tw_set(scene, step->entity, "position", tw_data_floats(position, 2)));
}
