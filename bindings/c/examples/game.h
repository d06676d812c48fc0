// What the server and the client share. The game is the running in skirmish, with no shooting.
#ifndef GAME_H
#define GAME_H

#include <tickwire.h>

// Ends the program with the library's message, if a call has failed.
void check(TwStatus status);

void wait_for_next_frame(void);

// Reads a point that is ours to free, and frees it.
void take_point(TwData *data, float point[2]);

// One step of one player. The server runs it for real, and the player's client runs it ahead.
void run(TwScene *scene, const TwStep *step, const TwData *controls, void *user);

#endif
