// A bare server and a bare client, joined by a link that takes one frame.
#ifndef SUPPORT_H
#define SUPPORT_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tickwire.h>

#define EXPECT(condition) expect(condition, #condition, __FILE__, __LINE__)
#define OK(call) EXPECT((call) == TW_STATUS_OK)
// The call gives this status, and its message has this text.
#define FAILS(call, status, text) \
    EXPECT((call) == TW_STATUS_##status && strstr(tw_last_error(), text) != NULL)

enum { FRAME = 10000, PEER = 77 };

typedef struct {
    TwScene *server;
    TwScene *client;
    uint64_t now;
    // The link's number on both sides, which is PEER at first.
    uint64_t peer;
    uint16_t id;
    // The client's own.
    uint32_t pawn;
} Pair;

extern const char SCHEMA[];

void expect(bool is_so, const char *what, const char *file, int line);
TwData *one_field(const char *name, TwData *item);
bool is_text(const TwData *data, const char *text);
int64_t integer(const TwData *data);
double take_float(TwData *data);
size_t take_len(TwData *data);

Pair connect_pair(void);
void free_pair(Pair *pair);
void next_frame(Pair *pair);
// Runs frames until one side has an event of this type. Its other events are dropped.
TwEvent await(Pair *pair, TwScene *side, TwEventType type);

void test_values(void);
void test_scenes(void);
void test_steps(void);
void test_mistakes(void);
void test_deltas(void);

#endif
