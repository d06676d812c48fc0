// tickwire: scene replication and snapshot deltas.
//
// Errors. A function that can fail returns a TwStatus, or NULL in place of a pointer, and
// tw_last_error then says why. It has changed nothing. A pointer may be NULL only where its
// function says so, or where it comes with a length of 0. Any other NULL is such an error.
//
// Ownership. A pointer that you pass is borrowed for the call, with one exception: a `TwData *`
// that is not const is TAKEN, even if the call fails, so a value can be made in the argument list.
// Each function that gives you a pointer says whether it is yours to free.
//
// Text is UTF-8 and ends with a 0, unless it comes with a length. The entity 0 is none.
//
// Time. A moment is a uint64_t of microseconds, on a clock of your choice for a bare machine.
// A length of time is a double of seconds.
//
// Threads. Use a handle from one thread at a time. Different handles share nothing.

#ifndef TICKWIRE_H
#define TICKWIRE_H

// This file is generated from the library's source. Do not edit it.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The server's id among the clients'. It owns its bots, and all that no client owns.
#define TW_SERVER 0

// A value of any shape.
typedef struct TwData TwData;

// How a call went. Any but the first is an error, and later releases may add more.
typedef enum TwStatus {
  // It worked.
  TW_STATUS_OK = 0,
  // A pointer was NULL that must not be.
  TW_STATUS_NULL_POINTER = 1,
  // A schema, a setting, a text or another argument makes no sense.
  TW_STATUS_INVALID_ARGUMENT = 2,
  // The function is for the other side or the other kind of transport, or not for use in a step.
  TW_STATUS_UNAVAILABLE = 3,
  // A socket could not be opened, or a name could not be looked up.
  TW_STATUS_IO = 4,
  // The library has a bug. Free the handle, since its state is unknown.
  TW_STATUS_PANIC = 5,
  // A delta or a packet is malformed.
  TW_STATUS_MALFORMED = 6,
  // The client is not, or is no longer, in the game.
  TW_STATUS_NOT_CONNECTED = 7,
  // The entity is gone or out of view.
  TW_STATUS_UNKNOWN_ENTITY = 8,
  // There is no kind, property, RPC or message of that name.
  TW_STATUS_NOT_IN_SCHEMA = 9,
  // Someone else has authority over the property.
  TW_STATUS_NOT_AUTHORITY = 10,
  // The schema does not let this peer do that, or not with this function.
  TW_STATUS_FORBIDDEN = 11,
  // A value is of another type, an integer is out of range, or a field is missing or unknown.
  TW_STATUS_WRONG_SHAPE = 12,
  // A float is infinite or not a number.
  TW_STATUS_NOT_FINITE = 13,
  // A value is over its limit, or does not fit in the buffer.
  TW_STATUS_TOO_LARGE = 14,
  // A queue or table is at its limit.
  TW_STATUS_FULL = 15,
  // `tw_play` was called outside a step.
  TW_STATUS_NOT_IN_STEP = 16,
} TwStatus;

// What a value is.
typedef enum TwDataType {
  // The pointer was NULL.
  TW_DATA_TYPE_INVALID = 0,
  TW_DATA_TYPE_BOOL = 1,
  TW_DATA_TYPE_INTEGER = 2,
  TW_DATA_TYPE_FLOAT = 3,
  TW_DATA_TYPE_STRING = 4,
  TW_DATA_TYPE_ENTITY = 5,
  TW_DATA_TYPE_CLIENT = 6,
  // It has one part or none.
  TW_DATA_TYPE_OPTION = 7,
  // A list, an array, a tuple or a quaternion.
  TW_DATA_TYPE_LIST = 8,
  // Its parts have names.
  TW_DATA_TYPE_STRUCT = 9,
  // It has one part, whose name is the variant's.
  TW_DATA_TYPE_VARIANT = 10,
} TwDataType;

// What a bare machine asks of its host.
typedef enum TwAction {
  // Nothing more for now.
  TW_ACTION_NONE = 0,
  // Send the bytes as one message, which must arrive once and in order.
  TW_ACTION_SEND_RELIABLY = 1,
  // Send the bytes as one message, which may be lost, repeated or overtaken.
  TW_ACTION_SEND_UNRELIABLY = 2,
  // Deliver what was sent so far, and then close the connection.
  TW_ACTION_CLOSE = 3,
  // Close it now.
  TW_ACTION_ABORT = 4,
} TwAction;

// What has happened. Each lists the fields of its event that mean something. Later releases may
// add more, so pass over those that you do not know.
typedef enum TwEventType {
  // Nothing is left to tell.
  TW_EVENT_TYPE_NONE = 0,
  // Server: `client` asks to join, with these `credentials`. Accept it or kick it.
  TW_EVENT_TYPE_HELLO = 1,
  // Client: it has been accepted, under the id `client`.
  TW_EVENT_TYPE_CONNECTED = 2,
  // The session is over, for `reason`. On the server, `client` says whose.
  TW_EVENT_TYPE_DISCONNECTED = 3,
  // Server: a connection ended before its hello, for `reason`.
  TW_EVENT_TYPE_REJECTED = 4,
  // `entity` has appeared. It has `kind`, `parent`, the owner `client`, and a struct as `data`.
  TW_EVENT_TYPE_SPAWNED = 5,
  // `entity` is gone. The fields are those of a spawn.
  TW_EVENT_TYPE_DESPAWNED = 6,
  // The property `name` of `entity`, which is a `kind`, is now `data`. On the server, `client`
  // wrote it, and can still be corrected.
  TW_EVENT_TYPE_CHANGED = 7,
  // Client: as a change, where the server overruled this client.
  TW_EVENT_TYPE_CORRECTED = 8,
  // Client: as a change, where this client has gained authority.
  TW_EVENT_TYPE_GRANTED = 9,
  // Client: as a change, where this client has lost authority.
  TW_EVENT_TYPE_REVOKED = 10,
  // Client: as a change, where a prediction was wrong.
  TW_EVENT_TYPE_MISPREDICTED = 11,
  // Client: `entity` now belongs to `client`.
  TW_EVENT_TYPE_OWNER_CHANGED = 12,
  // `client` called the RPC `name` on `entity` with `data`, while it drew the time `view`. If
  // `request` is not 0, it waits for a reply.
  TW_EVENT_TYPE_CALL = 13,
  // The outcome of `request`: either `data`, or the `reason` why there is none.
  TW_EVENT_TYPE_REPLY = 14,
  // `client` sent the message `name`, which is `data`.
  TW_EVENT_TYPE_MESSAGE = 15,
  // Server: `client` did something to `entity` that it has no right to, as `reason` says.
  TW_EVENT_TYPE_REFUSED = 16,
  // Client: the entity that a step spawned as `predicted` is `entity` from now on.
  TW_EVENT_TYPE_MATCHED = 17,
  // Client: the server did not spawn the predicted `entity`.
  TW_EVENT_TYPE_WITHDRAWN = 18,
  // Client: `entity` is now under `parent`, or under none.
  TW_EVENT_TYPE_PARENT_CHANGED = 19,
  // The connection has broken, for `reason`. The client keeps its id and its entities, and can
  // send nothing until it has resumed. On the server, `client` says which, as it does for a resume.
  TW_EVENT_TYPE_SUSPENDED = 20,
  // A suspended client is back. On that client, the events since have brought it up to date.
  TW_EVENT_TYPE_RESUMED = 21,
} TwEventType;

// What a sender knows about one player.
typedef struct TwFeed TwFeed;

// Rebuilds snapshots from a sender's packets.
typedef struct TwReceiver TwReceiver;

// A server or a client. A function that is for the other side fails as unavailable.
typedef struct TwScene TwScene;

// Keeps a game's recent snapshots, and makes packets of the newest for each feed.
typedef struct TwSender TwSender;

// One instruction. The bytes are the scene's, and last until the next `tw_poll_transmit`.
typedef struct TwTransmit {
  enum TwAction action;
  uint64_t peer;
  const uint8_t *bytes;
  size_t len;
} TwTransmit;

// Something that has happened. Its type says which fields mean something, and the others are 0,
// "" or NULL. What it points to is the scene's, and lasts until the next `tw_poll_event`.
typedef struct TwEvent {
  enum TwEventType event_type;
  uint16_t client;
  uint32_t entity;
  uint32_t parent;
  uint32_t predicted;
  uint64_t request;
  uint64_t view;
  const char *kind;
  const char *name;
  // It may be another peer's own text: escape it before showing it.
  const char *reason;
  const uint8_t *credentials;
  size_t credentials_len;
  const TwData *data;
} TwEvent;

// How a session is going, for a HUD. Times are in seconds, and counts run from its start.
typedef struct TwStats {
  // The smoothed time from a ping to its answer.
  double round_trip;
  // By how much a round trip differs from that, on average.
  double jitter;
  // The share of packets that are lost each way, from 0 to 1.
  double loss;
  // The age of what is drawn.
  double view_delay;
  // The time from an input to the server's step that plays it.
  double input_delay;
  // How many steps began by correcting a prediction.
  uint64_t mispredictions;
  // The bytes of this side's messages, without the transport's headers.
  uint64_t bytes_sent;
  // The bytes of the other side's messages.
  uint64_t bytes_received;
} TwStats;

// One step of one player.
typedef struct TwStep {
  // The entity whose input this is.
  uint32_t entity;
  // The step's number, which is the same on both sides.
  uint64_t number;
  // How long a step is, in seconds.
  double interval;
  // The time that the player was drawing, for `tw_rewind`.
  uint64_t view;
  // Whether a client has run this step before. Play a sound only if it has not.
  bool is_replay;
  // Whether this is the real step, and no prediction.
  bool is_server;
} TwStep;

// The game's step function, which the server runs for real and each client runs ahead.
//
// Inside it, the functions that get, set, spawn, despawn and list work on the step, and a client
// predicts what they do. It must keep no other state. `input` is NULL if the input never came, and
// like `step` it is borrowed for the call. The function must return, and not throw or jump out.
typedef void (*TwStepFunction)(struct TwScene *scene,
                               const struct TwStep *step,
                               const TwData *input,
                               void *user);

// Bytes that are borrowed from a sender or a receiver, until the next call that is given that.
// If there are none to give, `bytes` is NULL.
typedef struct TwBytes {
  const uint8_t *bytes;
  size_t len;
} TwBytes;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// What the last function that failed on this thread has to say, or "". The text is the library's,
// and lasts until another fails on this thread.
const char *tw_last_error(void);

// Frees a value that is yours. NULL is harmless.
//
// Each of the functions below that returns a `TwData *` makes such a value, or gives NULL.
void tw_data_free(TwData *data);

// A copy, as of a value that is only borrowed.
TwData *tw_data_clone(const TwData *data);

// A `bool`.
TwData *tw_data_bool(bool value);

// An integer of any width. It may also be written where a float belongs.
TwData *tw_data_integer(int64_t value);

// As `tw_data_integer`, for the upper half of a `u64`.
TwData *tw_data_unsigned(uint64_t value);

// A float of either width, a ranged one or an angle.
TwData *tw_data_float(double value);

// A string, which is copied.
TwData *tw_data_string(const char *value);

// An entity's id.
TwData *tw_data_entity(uint32_t entity);

// A client's id.
TwData *tw_data_client(uint16_t client);

// A list of floats, such as a vector or a quaternion.
TwData *tw_data_floats(const float *values, size_t len);

// A list of bytes.
TwData *tw_data_bytes(const uint8_t *values, size_t len);

// An option that is absent.
TwData *tw_data_none(void);

// An option that holds `item`.
TwData *tw_data_some(TwData *item);

// An enum's variant. One that holds nothing takes an empty list.
TwData *tw_data_variant(const char *name, TwData *item);

// An empty list, array or tuple. It also stands for an RPC's lack of arguments.
TwData *tw_data_list(void);

// A struct with no fields yet.
TwData *tw_data_struct(void);

// Appends `item` to another value, which is a list. Only the item is taken.
enum TwStatus tw_data_push(TwData *list, TwData *item);

// Adds or replaces a field of another value, which is a struct. Only the item is taken.
enum TwStatus tw_data_set_field(TwData *fields, const char *name, TwData *item);

// What a value is.
enum TwDataType tw_data_type(const TwData *data);

// Reads a `bool`.
enum TwStatus tw_data_as_bool(const TwData *data, bool *value);

// Reads an integer.
enum TwStatus tw_data_as_integer(const TwData *data, int64_t *value);

// Reads an integer that is not negative.
enum TwStatus tw_data_as_unsigned(const TwData *data, uint64_t *value);

// Reads a float, or an integer as one.
enum TwStatus tw_data_as_float(const TwData *data, double *value);

// Reads an entity's id.
enum TwStatus tw_data_as_entity(const TwData *data, uint32_t *value);

// Reads a client's id.
enum TwStatus tw_data_as_client(const TwData *data, uint16_t *value);

// Reads a string. It is borrowed from `data`, and does not end with a 0.
enum TwStatus tw_data_as_string(const TwData *data, const char **value, size_t *len);

// Copies a list of exactly `len` floats to `values`.
enum TwStatus tw_data_as_floats(const TwData *data, float *values, size_t len);

// Copies a list of exactly `len` bytes to `values`.
enum TwStatus tw_data_as_bytes(const TwData *data, uint8_t *values, size_t len);

// How many parts a list, a struct, an option or a variant has. Anything else has 0, as has NULL.
size_t tw_data_len(const TwData *data);

// One of those parts, borrowed from `data`, or NULL.
const TwData *tw_data_item(const TwData *data, size_t index);

// The name of a struct's or a variant's part. It is borrowed from `data`, and does not end with a 0.
enum TwStatus tw_data_name(const TwData *data, size_t index, const char **value, size_t *len);

// A struct's field, borrowed from `data`, or NULL.
const TwData *tw_data_field(const TwData *data, const char *name);

// As `tw_server_listen`, for a bare server, which has no sockets and no clock.
//
// Its host is any transport with connections and whole messages, both reliable and not, such as
// ENet or Steam's. The host calls the `tw_handle_` functions, and obeys `tw_poll_transmit`. It must
// also do any encrypting.
enum TwStatus tw_server_new(const char *schema, TwData *settings, struct TwScene **scene);

// As `tw_client_connect`, for a bare client. `now` starts its handshake's timeout.
enum TwStatus tw_client_new(uint64_t now,
                            const char *schema,
                            TwData *settings,
                            const uint8_t *credentials,
                            size_t credentials_len,
                            struct TwScene **scene);

// A connection has opened. `peer` is your number for it, which you never use for another.
//
// `address`, such as "192.0.2.1:7440", is for the limit on connections from one address, and may
// be NULL. `max_unreliable` is the longest unreliable message that fits in one packet.
enum TwStatus tw_handle_opened(struct TwScene *scene,
                               uint64_t now,
                               uint64_t peer,
                               const char *address,
                               size_t max_unreliable);

// One whole message has arrived, reliably or not.
enum TwStatus tw_handle_data(struct TwScene *scene,
                             uint64_t now,
                             uint64_t peer,
                             const uint8_t *bytes,
                             size_t len);

// The connection can take no more bytes, or can again. A host that always can need not say so.
enum TwStatus tw_handle_blocked(struct TwScene *scene, uint64_t now, uint64_t peer, bool is_blocked);

// The connection is gone, or the dial has failed.
enum TwStatus tw_handle_closed(struct TwScene *scene, uint64_t now, uint64_t peer);

// Time has passed. Call it in each frame, after the frame's messages and before its events.
enum TwStatus tw_handle_timeout(struct TwScene *scene, uint64_t now);

// When a bare machine next wants `tw_handle_timeout`, or UINT64_MAX, for a host that sleeps.
enum TwStatus tw_poll_timeout(struct TwScene *scene, uint64_t *deadline);

// Whether a bare client with the setting "resume" wants a new connection. Ask after each
// `tw_handle_timeout`. If it does, drop any that it has, tell it no more of that one, and dial.
enum TwStatus tw_poll_dial(struct TwScene *scene, bool *must_dial);

// Gives the next instruction. Call it at the end of each frame, until the action is NONE.
enum TwStatus tw_poll_transmit(struct TwScene *scene, struct TwTransmit *transmit);

// Calls an RPC on an entity, for those that its declaration names.
enum TwStatus tw_call(struct TwScene *scene, uint32_t entity, const char *rpc, TwData *arguments);

// As `tw_call`, for one of them.
enum TwStatus tw_call_to(struct TwScene *scene,
                         uint32_t entity,
                         uint16_t client,
                         const char *rpc,
                         TwData *arguments);

// Calls an RPC that returns a value. One reply follows within the timeout, and names `request`.
enum TwStatus tw_request(struct TwScene *scene,
                         uint32_t entity,
                         const char *rpc,
                         TwData *arguments,
                         double timeout_seconds,
                         uint64_t *request);

// Answers a call's `request`, now or in a later frame.
enum TwStatus tw_reply(struct TwScene *scene, uint64_t request, TwData *value);

// Answers a call's `request` with an error.
enum TwStatus tw_reply_error(struct TwScene *scene, uint64_t request, const char *reason);

// Sends one of the game's own messages, reliably. A client sends only to TW_SERVER.
enum TwStatus tw_send(struct TwScene *scene, uint16_t client, const char *message, TwData *value);

// Server: as `tw_send`, to every client.
enum TwStatus tw_broadcast(struct TwScene *scene, const char *message, TwData *value);

// Adds an entity, on the server or in a step. `values` is a struct of its properties, and `parent`
// may be 0. It belongs to the server, or in a step to that step's player.
enum TwStatus tw_spawn(struct TwScene *scene,
                       const char *kind,
                       TwData *values,
                       uint32_t parent,
                       uint32_t *entity);

// As `tw_spawn`, for an entity that belongs to `owner`.
enum TwStatus tw_spawn_owned(struct TwScene *scene,
                             const char *kind,
                             TwData *values,
                             uint16_t owner,
                             uint32_t parent,
                             uint32_t *entity);

// Client: asks for an entity of a kind that anyone may spawn. The reply to `request` is its id.
enum TwStatus tw_request_spawn(struct TwScene *scene,
                               const char *kind,
                               TwData *values,
                               uint32_t parent,
                               uint64_t *request);

// Removes an entity and its descendants. Outside a step, a client asks the server to.
enum TwStatus tw_despawn(struct TwScene *scene, uint32_t entity);

// The entities of a kind, as a list that is yours to free.
enum TwStatus tw_entities(struct TwScene *scene, const char *kind, TwData **entities);

// Client: as `tw_entities`, for those that are to be drawn in this frame.
enum TwStatus tw_drawn(struct TwScene *scene, const char *kind, TwData **entities);

// In a step: as `tw_entities`, for the children of the step's entity.
enum TwStatus tw_children(struct TwScene *scene, const char *kind, TwData **entities);

// An entity's owner.
enum TwStatus tw_owner(struct TwScene *scene, uint32_t entity, uint16_t *owner);

// An entity's parent, or 0.
enum TwStatus tw_parent(struct TwScene *scene, uint32_t entity, uint32_t *parent);

// A property's newest value, or in a step its value then. It is yours to free.
enum TwStatus tw_get(struct TwScene *scene, uint32_t entity, const char *property, TwData **value);

// As `tw_get`, for the value that is to be drawn in this frame: blended, or predicted.
enum TwStatus tw_draw(struct TwScene *scene, uint32_t entity, const char *property, TwData **value);

// Writes a property over which this side has authority. The same value again costs nothing.
enum TwStatus tw_set(struct TwScene *scene, uint32_t entity, const char *property, TwData *value);

// As `tw_set`, for a value that nobody should draw on its way there.
enum TwStatus tw_teleport(struct TwScene *scene, uint32_t entity, const char *property, TwData *value);

// Server: writes a property even if a client has authority over it.
enum TwStatus tw_correct(struct TwScene *scene, uint32_t entity, const char *property, TwData *value);

// Whether this side may `tw_set` a property.
enum TwStatus tw_has_authority(struct TwScene *scene,
                               uint32_t entity,
                               const char *property,
                               bool *has_authority);

// Server: hands one property to the entity's owner, or takes it back.
enum TwStatus tw_set_authority(struct TwScene *scene, uint32_t entity, const char *property, bool is_owners);

// Server: hands an entity to a client or to the server.
enum TwStatus tw_set_owner(struct TwScene *scene, uint32_t entity, uint16_t owner);

// Server: says whether one client sees an entity. To that client, this is a spawn or a despawn.
enum TwStatus tw_set_visible(struct TwScene *scene, uint32_t entity, uint16_t client, bool is_visible);

// Server: takes back a `tw_set_visible`, so that the default and the distance decide again.
enum TwStatus tw_reset_visible(struct TwScene *scene, uint32_t entity, uint16_t client);

// Server: says whether the other clients see it. Right after its spawn, nobody has seen an entity yet.
enum TwStatus tw_set_visible_by_default(struct TwScene *scene, uint32_t entity, bool is_visible);

// Server: sets how soon an entity's streamed properties go when a budget is short. The default is 1.
enum TwStatus tw_set_priority(struct TwScene *scene, uint32_t entity, uint16_t priority);

// Server: moves an entity, with its descendants, under another, or under none if `parent` is 0.
enum TwStatus tw_set_parent(struct TwScene *scene, uint32_t entity, uint32_t parent);

// Server: makes each entity of a kind visible only to its owner, and to the clients whose focus is
// near its `property`, which is two or three floats.
enum TwStatus tw_locate(struct TwScene *scene, const char *kind, const char *property);

// Server: lets a client see the located entities that are within `radius` of this one, which
// must be located too.
enum TwStatus tw_set_focus(struct TwScene *scene, uint16_t client, uint32_t entity, float radius);

// Gives the next event, or one of the type NONE. Handle each before asking for another.
enum TwStatus tw_poll_event(struct TwScene *scene, struct TwEvent *event);

// Starts a server on QUIC, at an address such as "[::]:7440". Port 0 picks a free one.
//
// `schema` is the schema's text, and `settings` is a struct or NULL. Free `scene` with
// `tw_scene_free`. On failure it is NULL, here and in the other functions that make one.
enum TwStatus tw_server_listen(const char *address,
                               const char *schema,
                               TwData *settings,
                               struct TwScene **scene);

// Starts to join a server on QUIC. It blocks only while a host name is looked up.
//
// With a NULL `schema` it learns the server's. `settings` is a struct or NULL, and without a
// "fingerprint" the system's roots must vouch for the server. The server's game judges the
// `credentials`. Free `scene` with `tw_scene_free`.
enum TwStatus tw_client_connect(const char *address,
                                const char *schema,
                                TwData *settings,
                                const uint8_t *credentials,
                                size_t credentials_len,
                                struct TwScene **scene);

// Frees a scene. One on our sockets first says goodbye, which blocks for at most two seconds.
// NULL is harmless. Inside a step function this fails, and frees nothing.
enum TwStatus tw_scene_free(struct TwScene *scene);

// The port on which a server listens.
enum TwStatus tw_local_port(struct TwScene *scene, uint16_t *port);

// Copies the fingerprint of a listening server's certificate. With its 0 it takes 65 bytes.
enum TwStatus tw_fingerprint(struct TwScene *scene, char *fingerprint, size_t capacity);

// The schema's full text, as a string that is yours to free.
enum TwStatus tw_schema(struct TwScene *scene, TwData **schema);

// Reads our sockets and runs the timers. It never waits. Call it at the start of each frame, and
// then take the events. All that the frame does happens at the time of this call.
enum TwStatus tw_poll(struct TwScene *scene);

// Sends what is due on our sockets. Call it at the end of each frame.
enum TwStatus tw_flush(struct TwScene *scene);

// The time of the latest `tw_poll`, or the latest that a bare machine was given.
enum TwStatus tw_now(struct TwScene *scene, uint64_t *now);

// The server's clock at that time: on a client, an estimate. It can jump at a resume.
enum TwStatus tw_server_time(struct TwScene *scene, uint64_t *time);

// Server: lets in a client that has said hello.
enum TwStatus tw_accept(struct TwScene *scene, uint16_t client);

// Server: refuses or removes a client, and tells it why.
enum TwStatus tw_kick(struct TwScene *scene, uint16_t client, const char *reason);

// Says goodbye: a client to its server, and a server to every client. The last events follow.
enum TwStatus tw_disconnect(struct TwScene *scene);

// How the session of `client` is going. A client gives its own, whatever `client` is.
enum TwStatus tw_stats(struct TwScene *scene, uint16_t client, struct TwStats *stats);

// Starts the game's next step if it is due, and says whether it did. Call it in a loop in each frame,
// and `tw_play` each time. It needs the server's setting "step_interval".
enum TwStatus tw_poll_step(struct TwScene *scene, bool *is_due);

// For an engine with a fixed step of its own: dates what the game writes until the next poll, and on
// the server starts the next step.
enum TwStatus tw_step(struct TwScene *scene, uint64_t at);

// Plays this step for an entity whose `property` has an input, by calling `function` with `user`.
//
// A client gives its `input`. The server gives NULL, except to a bot of its own.
enum TwStatus tw_play(struct TwScene *scene,
                      uint32_t entity,
                      const char *property,
                      TwData *input,
                      TwStepFunction function,
                      void *user);

// Server: keeps a property's recent values, in every entity of its kind, for `tw_rewind`.
enum TwStatus tw_keep_history(struct TwScene *scene, const char *kind, const char *property);

// Server: a property as a client drew it at the `view` of a step or a call. It is yours to free.
enum TwStatus tw_rewind(struct TwScene *scene,
                        uint64_t view,
                        uint32_t entity,
                        const char *property,
                        TwData **value);

// Writes the delta from `baseline` to `snapshot` to `delta`, in the compact format or the
// documented one. `delta_len` is its length, even if it is over `capacity`, which is an error.
enum TwStatus tw_delta_encode(bool is_compact,
                              const uint8_t *baseline,
                              size_t baseline_len,
                              const uint8_t *snapshot,
                              size_t snapshot_len,
                              uint8_t *delta,
                              size_t capacity,
                              size_t *delta_len);

// Writes what `delta` makes of `baseline` to `snapshot`, which may be the same buffer.
enum TwStatus tw_delta_decode(bool is_compact,
                              const uint8_t *baseline,
                              size_t baseline_len,
                              const uint8_t *delta,
                              size_t delta_len,
                              uint8_t *snapshot,
                              size_t capacity,
                              size_t *snapshot_len);

// A sender of snapshots of up to `max_snapshot` bytes, or 16 MiB if that is 0. It is yours to free.
struct TwSender *tw_sender_new(size_t max_snapshot);

// Frees a sender. NULL is harmless.
void tw_sender_free(struct TwSender *sender);

// Makes a copy of `snapshot` the newest. Its tick must be after the last one's.
enum TwStatus tw_sender_push(struct TwSender *sender, uint32_t tick, const uint8_t *snapshot, size_t len);

// Gives the next packet for a feed's receiver, which may be lost, repeated or overtaken. Call it
// in each tick until there is none.
enum TwStatus tw_sender_poll_packet(struct TwSender *sender,
                                    uint64_t now,
                                    struct TwFeed *feed,
                                    struct TwBytes *packet);

// Takes in a packet from a feed's receiver.
enum TwStatus tw_sender_handle(struct TwSender *sender,
                               uint64_t now,
                               struct TwFeed *feed,
                               const uint8_t *packet,
                               size_t len);

// A feed for one player. It is yours to free.
//
// Deltas are made against the newest snapshot that the player has acknowledged, or else against
// periodic keyframes. A packet over `max_payload` is split, unless that is 0.
struct TwFeed *tw_feed_new(bool is_acknowledged, bool is_compact, size_t max_payload);

// Frees a feed. NULL is harmless.
void tw_feed_free(struct TwFeed *feed);

// A receiver of snapshots of up to `max_snapshot` bytes, or 16 MiB if that is 0. It is yours to free.
struct TwReceiver *tw_receiver_new(size_t max_snapshot);

// Frees a receiver. NULL is harmless.
void tw_receiver_free(struct TwReceiver *receiver);

// Takes in a packet from the sender, and says whether that has made a newer snapshot.
enum TwStatus tw_receiver_handle(struct TwReceiver *receiver,
                                 const uint8_t *packet,
                                 size_t len,
                                 bool *is_new);

// The newest snapshot, if there is one, with its tick.
enum TwStatus tw_receiver_latest(const struct TwReceiver *receiver, uint32_t *tick, struct TwBytes *snapshot);

// Gives the next packet for the sender. Call it after taking in packets, until there is none.
enum TwStatus tw_receiver_poll_packet(struct TwReceiver *receiver, struct TwBytes *packet);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* TICKWIRE_H */
