//! A lobby's room over a scene.

use scene_sync::lobby::room::{Config, Error, Event, Phase};
use scene_sync::lobby::{Lobby, LobbyView};
use scene_sync::{Client, ClientConfig, Instant, SceneError, Schema, Server, ServerEvent};

use crate::roaming::resuming;
use crate::support::*;

fn schema() -> Schema {
    Schema::default().lobby::<String, u8>()
}

fn config() -> Config {
    Config::default().match_length(100 * SECOND)
}

struct Hall {
    table: Table,
    lobby: Lobby<String, u8>,
    views: Vec<LobbyView<String, u8>>,
    refusals: Vec<Error>,
}

impl Hall {
    fn new(players: &[&str]) -> Self {
        let mut table = Table::serving(Server::new(schema(), resuming()));
        let lobby = Lobby::new(&mut table.server, table.now, config(), 1).unwrap();
        for name in players {
            let config = ClientConfig::v2().resume(true);
            table.connect(Client::new(table.now, schema(), config, name).unwrap());
        }
        let views = vec![LobbyView::default(); players.len()];
        let mut hall = Self { table, lobby, views, refusals: Vec::new() };
        hall.settle();
        hall
    }

    /// Lets all be heard, and gives what the last player's view said.
    fn settle(&mut self) -> Vec<Event<scene_sync::ClientId>> {
        let now = self.table.now;
        self.table.flush();
        for event in self.table.events.drain(..) {
            self.refusals.extend(self.lobby.handle(now, &event).err());
            if let ServerEvent::Hello { client, credentials } = event {
                let name = str::from_utf8(&credentials).unwrap();
                self.lobby.room_mut().join(now, client, name, "red".into()).unwrap();
            }
        }
        while self.lobby.poll_event(&mut self.table.server, now).unwrap().is_some() {}
        self.table.flush();
        let mut said = Vec::new();
        for (view, end) in self.views.iter_mut().zip(&mut self.table.ends) {
            said = end.events.drain(..).flat_map(|event| view.handle(now, &event)).collect();
        }
        said
    }

    fn start_match(&mut self) {
        for (view, end) in self.views.iter().zip(&mut self.table.ends) {
            view.set_ready(&mut end.client, true).unwrap();
        }
        self.settle();
        self.views[0].start(self.table.client(0)).unwrap();
        assert_eq!(self.settle(), [Event::Phase(Phase::Countdown)]);
        self.table.run(3 * SECOND);
        assert_eq!(self.settle(), [Event::Phase(Phase::Playing)]);
    }
}

#[test]
fn commands_are_judged_by_the_room_and_every_view_follows() {
    let mut hall = Hall::new(&["Ada", "Brin", "Cy"]);
    let [ada, brin, cy] = [0, 1, 2].map(|index| hall.table.id(index));
    let view = hall.views[0].clone();
    view.set_settings(hall.table.client(1), 9).unwrap();
    view.start(hall.table.client(0)).unwrap();
    assert_eq!(hall.settle(), []);
    assert_eq!(hall.refusals, [Error::NotAllReady, Error::NotHost]);

    view.set_settings(hall.table.client(0), 2).unwrap();
    view.set_data(hall.table.client(1), "blue".into()).unwrap();
    assert_eq!(view.set_data(hall.table.client(1), "x".repeat(200)), Err(SceneError::TooLarge));
    assert_eq!(hall.settle(), [Event::Data(brin), Event::Settings]);
    hall.start_match();

    view.kick(hall.table.client(0), brin).unwrap();
    hall.table.disconnect(0);
    assert_eq!(hall.settle(), [Event::Left(ada), Event::Left(brin), Event::Host(cy)]);
    let room = hall.views[2].room().unwrap();
    assert!(room.players().eq(hall.lobby.room().view().players()));
    assert_eq!((*room.settings(), room.remaining(hall.table.now)), (2, Some(100 * SECOND)));
}

#[test]
fn a_saved_room_goes_on_with_its_players_and_its_remaining_time() {
    let mut hall = Hall::new(&["Ada", "Brin"]);
    hall.start_match();
    hall.table.run(5 * SECOND);
    hall.table.server.suspend_all(hall.table.now);
    hall.settle();

    let (now, saved) = (Instant::ZERO, hall.table.server.save());
    let mut server = Server::restore(now, schema(), resuming(), &saved).unwrap();
    let lobby = Lobby::<String, u8>::new(&mut server, now, config(), 7).unwrap();
    let room = lobby.room().view();
    assert!(room.players().len() == 2 && room.players().eq(hall.lobby.room().view().players()));
    assert_eq!((room.phase(), *room.settings()), (Phase::Playing, 1));
    assert_eq!(room.remaining(now), Some(95 * SECOND));
}
