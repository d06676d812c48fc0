#include "support.h"

static const char EVERYTHING[] =
    "scene(kinds(), messages(All: struct(flag: bool, big: u64, small: i8, who: client, what: entity,"
    "  point: array(2, f32), raw: list(u8), absent: option(u8), present: option(string),"
    "  choice: enum(Off: tuple(), On: tuple(f64)))))";

static TwData *everything(void) {
    TwData *held = tw_data_list();
    OK(tw_data_push(held, tw_data_float(0.1)));
    TwData *all = one_field("flag", tw_data_bool(false));
    OK(tw_data_set_field(all, "flag", tw_data_bool(true)));
    OK(tw_data_set_field(all, "big", tw_data_unsigned(UINT64_MAX)));
    OK(tw_data_set_field(all, "small", tw_data_integer(-128)));
    OK(tw_data_set_field(all, "who", tw_data_client(9)));
    OK(tw_data_set_field(all, "what", tw_data_entity(8)));
    OK(tw_data_set_field(all, "point", tw_data_floats((float[]){1.5F, -2}, 2)));
    OK(tw_data_set_field(all, "raw", tw_data_bytes((uint8_t[]){0, 255}, 2)));
    OK(tw_data_set_field(all, "absent", tw_data_none()));
    OK(tw_data_set_field(all, "present", tw_data_some(tw_data_string("né"))));
    OK(tw_data_set_field(all, "choice", tw_data_variant("On", held)));
    return all;
}

static void expect_everything(const TwData *all) {
    bool flag;
    uint64_t big;
    uint16_t who;
    uint32_t what;
    float point[2];
    uint8_t raw[2];
    OK(tw_data_as_bool(tw_data_field(all, "flag"), &flag));
    OK(tw_data_as_unsigned(tw_data_field(all, "big"), &big));
    OK(tw_data_as_client(tw_data_field(all, "who"), &who));
    OK(tw_data_as_entity(tw_data_field(all, "what"), &what));
    OK(tw_data_as_floats(tw_data_field(all, "point"), point, 2));
    OK(tw_data_as_bytes(tw_data_field(all, "raw"), raw, 2));
    EXPECT(flag && big == UINT64_MAX && who == 9 && what == 8);
    EXPECT(point[0] == 1.5F && point[1] == -2 && raw[0] == 0 && raw[1] == 255);
    EXPECT(integer(tw_data_field(all, "small")) == -128);
    EXPECT(tw_data_type(tw_data_field(all, "absent")) == TW_DATA_TYPE_OPTION);
    EXPECT(tw_data_len(tw_data_field(all, "absent")) == 0);
    EXPECT(is_text(tw_data_item(tw_data_field(all, "present"), 0), "né"));

    const char *name;
    size_t len;
    const TwData *choice = tw_data_field(all, "choice");
    OK(tw_data_name(choice, 0, &name, &len));
    EXPECT(len == 2 && memcmp(name, "On", 2) == 0);
    EXPECT(take_float(tw_data_clone(tw_data_item(tw_data_item(choice, 0), 0))) == 0.1);
}

static void each_type_crosses_the_wire(void) {
    Pair pair = {.peer = PEER};
    OK(tw_server_new(EVERYTHING, NULL, &pair.server));
    OK(tw_client_new(0, EVERYTHING, NULL, NULL, 0, &pair.client));
    OK(tw_handle_opened(pair.server, 0, PEER, NULL, 1200));
    OK(tw_handle_opened(pair.client, 0, PEER, NULL, 1200));
    OK(tw_accept(pair.server, await(&pair, pair.server, TW_EVENT_TYPE_HELLO).client));
    OK(tw_broadcast(pair.server, "All", everything()));
    expect_everything(await(&pair, pair.client, TW_EVENT_TYPE_MESSAGE).data);
    free_pair(&pair);
}

static void a_value_read_as_another_type_is_an_error(void) {
    TwData *all = everything();
    int64_t number;
    float floats[3];
    bool flag;
    FAILS(tw_data_as_integer(tw_data_field(all, "flag"), &number), WRONG_SHAPE, "an integer");
    FAILS(tw_data_as_integer(tw_data_field(all, "big"), &number), WRONG_SHAPE, "i64");
    FAILS(tw_data_as_floats(tw_data_field(all, "point"), floats, 3), WRONG_SHAPE, "list of 3");
    FAILS(tw_data_as_bool(all, &flag), WRONG_SHAPE, "Struct");
    FAILS(tw_data_push(all, tw_data_none()), WRONG_SHAPE, "a list");
    EXPECT(tw_data_field(all, "falg") == NULL && strstr(tw_last_error(), "falg"));
    EXPECT(tw_data_item(all, SIZE_MAX) == NULL);
    tw_data_free(all);
}

static void a_senseless_value_is_not_made(void) {
    EXPECT(tw_data_string("\xff") == NULL && strstr(tw_last_error(), "UTF-8"));
    EXPECT(tw_data_floats((float[]){0}, (size_t)-1) == NULL);
    EXPECT(tw_data_entity(0) == NULL);
    TwData *nested = tw_data_none();
    int depth = 0;
    for (; nested != NULL && depth < 1000; depth++) {
        nested = tw_data_some(nested);
    }
    EXPECT(depth == 64 && strstr(tw_last_error(), "nested"));
}

void test_values(void) {
    each_type_crosses_the_wire();
    a_value_read_as_another_type_is_an_error();
    a_senseless_value_is_not_made();
}
