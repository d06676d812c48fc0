use prost::Message;
use ronin_session::{Answer, Character, CharacterId, PlayerId, Query};
use ronin_session::{Server, ServerConfig, ServerEvent};
use tickwire_core::Instant;

use self::schema::envelope::Body;
use crate::host::Host;
use crate::script::{IDLE_TIMEOUT, MAX_CLIENTS, Subject, opened};

#[allow(dead_code, clippy::enum_variant_names)]
#[rustfmt::skip]
#[path = "../../../../crates/ronin-session/src/wire/generated.rs"]
mod schema;

/// Added to a peer's number, so that every player's id is as long as any other.
const FIRST_PLAYER: u64 = 100_000;

impl Subject for Server {
    const ANNOUNCES: bool = true;

    fn create() -> Self {
        Self::new(ServerConfig::new([7; 32]).max_clients(MAX_CLIENTS).idle_timeout(IDLE_TIMEOUT))
    }

    fn play(&mut self, now: Instant, event: ServerEvent) {
        let ServerEvent::Ask { request, query } = event else { return };
        let answer = match query {
            Query::CheckCredentials { credentials, .. } => {
                Answer::Identified(PlayerId(credentials.name().parse().unwrap()))
            }
            Query::CheckOut(PlayerId(id)) => Answer::CheckedOut {
                name: id.to_string(),
                characters: vec![Character::new(CharacterId(id), "Sen", 100)],
            },
            _ => Answer::Written,
        };
        self.answer(now, request, answer).unwrap();
    }

    fn client_count(&self) -> usize {
        self.players().count()
    }

    fn join(host: &mut Host<Self>, number: u64) {
        host.give(opened(number));
        let login = schema::Login {
            version: 1,
            name: (FIRST_PLAYER + number).to_string(),
            password: "open sesame".into(),
            fingerprint: vec![7; 32].into(),
            register: false,
        };
        host.hear(number, &encode(Body::Login(login)));
    }

    fn ping() -> Vec<u8> {
        encode(Body::Ping(schema::Ping { echo: 1 }))
    }

    fn count_its_own(host: &mut Host<Self>, samples: &[u64], all: &[u64]) {
        let neighbour = |number: u64| all[all.binary_search(&number).unwrap() + 1];
        let pairs = Vec::from_iter(samples.iter().map(|&number| (number, neighbour(number))));
        host.count("an invitation", &pairs, |host, &(inviter, invitee)| {
            let player_id = FIRST_PLAYER + invitee;
            host.hear(inviter, &encode(Body::InvitePlayer(schema::InvitePlayer { player_id })));
        });
        let invitations = Vec::from_iter(pairs.iter().map(|pair| pair.1).zip(1..));
        host.count("accepting it", &invitations, |host, &(invitee, invitation_id)| {
            let accept = schema::AcceptInvitation { invitation_id };
            host.hear(invitee, &encode(Body::AcceptInvitation(accept)));
        });
        assert!(samples.iter().all(|it| host.server.battle(PlayerId(FIRST_PLAYER + it)).is_some()));
    }
}

fn encode(body: Body) -> Vec<u8> {
    schema::Envelope { body: Some(body) }.encode_to_vec()
}
