//! Properties for the owner alone.

use scene_sync::dynamic::{KindDef, PropertyDef, Shape};
use scene_sync::{Client, ClientConfig, Kind, Schema, Server, ServerConfig, Spawn};

use crate::support::*;

#[derive(Kind, Clone, Debug, PartialEq)]
#[scene(rpcs(Shout))]
struct Hand {
    #[scene(private, default = "hidden".into())]
    cards: String,
    #[scene(private, stream)]
    clock: String,
    #[scene(private, owner)]
    plan: String,
    #[scene(private, stream, owner)]
    cursor: String,
}

fn hand(text: &str) -> Hand {
    Hand { cards: text.into(), clock: text.into(), plan: text.into(), cursor: text.into() }
}

#[test]
fn only_the_owner_is_ever_sent_a_private_value_in_either_version() {
    for config in [ClientConfig::default(), ClientConfig::v2()] {
        let schema = Schema::default().kind::<Hand>();
        // A server that has only the text keeps the secret too.
        let mut table =
            Table::serving(Server::new(schema.full_text().parse().unwrap(), ServerConfig::v2()));
        for _ in 0..3 {
            table.connect(Client::new(table.now, schema.clone(), config.clone(), "").unwrap());
        }
        table.flush();
        let secrets = ["cards", "clock", "plan", "cursor"].map(|name| (name, "first".into()));
        let id = table.server.spawn(Spawn::named("Hand", secrets).owner(table.id(1))).unwrap();
        table.flush();
        let blank = Hand { cards: "hidden".into(), ..hand("") };
        let held =
            |table: &mut Table| [0, 1, 2].map(|end| table.client(end).entity::<Hand>(id).unwrap());
        assert_eq!(held(&mut table), [blank.clone(), hand("first"), blank.clone()]);

        table.forget();
        table.server.set_by_name(id, "cards", "second").unwrap();
        table.server.set_by_name(id, "clock", "second").unwrap();
        table.client(1).set(id, Hand::PLAN, "second".into()).unwrap();
        table.client(1).set(id, Hand::CURSOR, "second".into()).unwrap();
        // A call sends the streamed values ahead of it.
        table.client(1).call(id, Shout(None)).unwrap();
        table.run(SECOND);
        assert_eq!(held(&mut table), [blank.clone(), hand("second"), blank.clone()]);
        assert_eq!(table.story(0), ["call 1"]);

        table.server.set_by_name(id, "clock", "third").unwrap();
        table.server.set_owner(id, table.id(2)).unwrap();
        table.run(SECOND);
        let handed_over = Hand { clock: "third".into(), ..hand("second") };
        assert_eq!(held(&mut table), [blank.clone(), blank, handed_over]);
    }
}

#[test]
fn a_private_property_needs_a_default() {
    let kind = KindDef::new("Hand").with_property(PropertyDef::new("cards", Shape::U8).private());
    let error = Schema::default().with_kind(kind).unwrap_err();
    assert!(error.to_string().contains("a private property needs a default"), "{error}");
}
