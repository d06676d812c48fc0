//! Ronin: the real server and its accounts file, the bots, and the dissector.

use std::path::Path;
use std::time::Duration;

use futures_util::future::select_all;
use ronin_session::ParticipantEvent::{Lobby, Started};
use ronin_session::*;
use rusqlite::Connection;
use serde_json::json;
use tempfile::{TempDir, tempdir};
use tickwire_core::Instant;
use tickwire_net::{Driver, quic};

use crate::run::{testdata, tickwire, tickwire_in};
use crate::server::{Server, total};

const PASSWORD: &str = "open sesame";
/// It only turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(60);

/// Whole players over real QUIC, who do what the test says.
#[derive(Default)]
struct Party(Vec<Driver<Participant>>);

impl Party {
    /// Players `p0`, `p1` and so on, who register.
    async fn of(server: &Server, count: usize) -> Self {
        let mut party = Self::default();
        for index in 0..count {
            party.log_in(server, named(&format!("p{index}")).register(true)).await.unwrap();
        }
        party
    }

    async fn log_in(&mut self, server: &Server, credentials: Credentials) -> Result<(), Reason> {
        self.log_in_claiming(server, credentials, None).await
    }

    /// Gives the lobby this fingerprint in place of its certificate's.
    async fn log_in_claiming(
        &mut self,
        server: &Server,
        credentials: Credentials,
        fingerprint: Option<[u8; 32]>,
    ) -> Result<(), Reason> {
        let identity = quic::Identity::self_signed().unwrap();
        let lobby = server.said("listening").parse().unwrap();
        let ours = fingerprint.unwrap_or(identity.fingerprint().0);
        let node = Participant::new(Instant::ZERO, Default::default(), lobby, credentials, ours);
        let mut driver = Driver::new(node);
        let pin = server.said("fingerprint").parse().unwrap();
        let to_lobby = quic::ClientConfig::pinned(LOBBY_ALPN, pin).unwrap();
        let to_host = quic::ClientConfig::pinned_by_dial(BATTLE_ALPN).unwrap();
        driver.set_quic_client(Participant::LOBBY, to_lobby);
        driver.set_quic_client(Participant::VISITING, to_host);
        let hosting = quic::ServerConfig::new(BATTLE_ALPN, &identity).unwrap();
        driver.set_quic_server(Participant::HOSTING, hosting);
        self.0.push(driver);
        let outcome = self.until(self.0.len() - 1, |event| match event {
            Lobby(ClientEvent::ListComplete) => Some(Ok(())),
            Lobby(ClientEvent::Disconnected { reason: DisconnectReason::Remote(reason) }) => {
                Some(Err(reason))
            }
            _ => None,
        });
        outcome.await.inspect_err(|_| _ = self.0.pop())
    }

    fn lobby(&mut self, index: usize) -> &mut Client {
        self.0[index].node_mut().lobby_mut()
    }

    async fn next(&mut self) -> (usize, ParticipantEvent) {
        let events = self.0.iter_mut().map(|driver| {
            Box::pin(async {
                match driver.next_event().await {
                    Some(event) => event,
                    None => std::future::pending().await,
                }
            })
        });
        let (event, index, _) = tokio::time::timeout(PATIENCE, select_all(events)).await.unwrap();
        (index, event)
    }

    /// Runs everyone until `pick` takes an event of this player's.
    async fn until<T>(&mut self, who: usize, pick: impl Fn(ParticipantEvent) -> Option<T>) -> T {
        let start = std::time::Instant::now();
        loop {
            assert!(start.elapsed() < PATIENCE, "player {who} waited in vain");
            let (index, event) = self.next().await;
            if let Some(picked) = pick(event).filter(|_| index == who) {
                return picked;
            }
        }
    }

    async fn agree(&mut self, inviter: usize, invitee: usize) {
        let id = self.lobby(invitee).id().unwrap();
        self.lobby(inviter).invite(id).unwrap();
        let invitation = self.until(invitee, |event| match event {
            Lobby(ClientEvent::Invited(it)) => Some(it.id),
            _ => None,
        });
        let invitation = invitation.await;
        self.lobby(invitee).accept(invitation).unwrap();
    }

    /// Starts a battle against the next player, and gives all its characters.
    async fn fight(&mut self, host: usize) -> Vec<Character> {
        self.agree(host, host + 1).await;
        self.until(host, |event| (event == Started).then_some(())).await;
        let battle = self.lobby(host).battle().unwrap();
        [&battle.guest_characters[..], &battle.host_characters].concat()
    }

    fn report(&mut self, host: usize, character: &Character, health: u32) {
        let changed = Character::new(character.id, "", health);
        self.lobby(host).report(&changed).unwrap();
    }

    async fn result(&mut self, host: usize) -> ClientEvent {
        use ClientEvent::{StatusNoted, StatusRefused, StatusStored};
        let result = self.until(host, |event| match event {
            Lobby(it @ (StatusNoted(_) | StatusRefused(..) | StatusStored(_))) => Some(it),
            _ => None,
        });
        result.await
    }
}

fn named(name: &str) -> Credentials {
    Credentials::new(name, PASSWORD)
}

fn serve(folder: &TempDir) -> Server {
    Server::start(folder.path(), "ronin --accounts a.db")
}

fn file(folder: &TempDir) -> Connection {
    Connection::open(folder.path().join("a.db")).unwrap()
}

fn stored_with_health(folder: &TempDir, health: u32) -> Vec<CharacterId> {
    let file = file(folder);
    let mut statement = file.prepare("SELECT id FROM characters WHERE health = ?").unwrap();
    let ids = statement.query_map([health], |row| row.get(0)).unwrap();
    ids.map(|id| CharacterId(i64::cast_unsigned(id.unwrap()))).collect()
}

fn bots(server: &Server, more: &str) -> String {
    let (lobby, fingerprint) = (server.said("listening"), server.said("fingerprint"));
    format!("bot ronin {lobby} --fingerprint {fingerprint} --json {more}")
}

#[tokio::test]
async fn after_sigkill_in_mid_battle_every_confirmed_death_is_stored_and_everyone_logs_in() {
    const PLAYERS: usize = 6;
    let (folder, mut confirmed) = (tempdir().unwrap(), Vec::new());
    for confirmations in [1, 10, 25] {
        let server = serve(&folder);
        let mut party = Party::of(&server, PLAYERS).await;
        let mut doomed = Vec::new();
        for host in (0..PLAYERS).step_by(2) {
            doomed.extend(party.fight(host).await.into_iter().map(|it| (host, it)));
        }
        assert!(
            doomed.len() == 8 * PLAYERS && doomed.iter().all(|it| !confirmed.contains(&it.1.id))
        );
        doomed.iter().for_each(|(host, character)| party.report(*host, character, 0));
        let enough = confirmed.len() + confirmations;
        while confirmed.len() < enough {
            if let (_, Lobby(ClientEvent::StatusStored(id))) = party.next().await {
                confirmed.push(id);
            }
        }
        assert_eq!(server.stop("KILL").status, -1);
        assert!((0..PLAYERS).all(|index| party.lobby(index).state() == ClientState::InBattle));
    }
    let (server, mut party) = (serve(&folder), Party::default());
    for index in 0..PLAYERS {
        assert_eq!(party.log_in(&server, named(&format!("p{index}"))).await, Ok(()));
    }
    let dead = stored_with_health(&folder, 0);
    assert!(confirmed.iter().all(|id| dead.contains(id)), "{confirmed:?} {dead:?}");
}

#[tokio::test]
async fn a_write_that_the_file_refuses_is_told_and_nothing_is_confirmed() {
    let folder = tempdir().unwrap();
    let server = serve(&folder);
    let mut party = Party::of(&server, 2).await;
    let victim = party.fight(0).await.remove(0);
    for action in ["FAIL", "ROLLBACK"] {
        let trigger = format!(
            "CREATE TRIGGER no AFTER UPDATE ON characters BEGIN SELECT RAISE({action}, 'no room'); END"
        );
        file(&folder).execute_batch(&trigger).unwrap();
        party.report(0, &victim, 0);
        assert_eq!(
            party.result(0).await,
            ClientEvent::StatusRefused(victim.id, Reason::StoreFailed)
        );
        assert_eq!(stored_with_health(&folder, 0), []);
        assert!(party.lobby(1).characters().contains(&victim));
        file(&folder).execute_batch("DROP TRIGGER no").unwrap();
    }
    party.report(0, &victim, 0);
    assert_eq!(party.result(0).await, ClientEvent::StatusStored(victim.id));
    assert_eq!(stored_with_health(&folder, 0), [victim.id]);
    assert_eq!(server.stop("TERM").stderr.matches("no room").count(), 2);
}

#[tokio::test]
async fn a_stalled_file_holds_up_nobody_else_and_the_shutdown_waits_for_it() {
    let folder = tempdir().unwrap();
    let server = serve(&folder);
    let mut party = Party::of(&server, 4).await;
    let characters = party.fight(0).await;
    let lock = file(&folder);
    lock.execute_batch("BEGIN EXCLUSIVE").unwrap();
    party.report(0, &characters[0], 0);
    party.report(0, &characters[1], 7);
    // A server that waited for the file would answer these two in order.
    assert_eq!(party.result(0).await, ClientEvent::StatusNoted(characters[1].id));
    party.agree(2, 3).await;

    std::thread::scope(|scope| {
        let stopped = scope.spawn(|| server.stop("TERM"));
        std::thread::sleep(Duration::from_millis(700));
        drop(lock);
        assert_eq!(stopped.join().unwrap().status, 0);
    });
    assert_eq!(stored_with_health(&folder, 7), [characters[1].id]);
}

/// A server that owes the file one character's health of 7, and that character.
async fn with_a_write_back_due(folder: &TempDir) -> (Server, Party, CharacterId) {
    let server = serve(folder);
    let mut party = Party::of(&server, 2).await;
    let wounded = party.fight(0).await.remove(0);
    party.report(0, &wounded, 7);
    assert_eq!(party.result(0).await, ClientEvent::StatusNoted(wounded.id));
    (server, party, wounded.id)
}

#[tokio::test]
async fn a_backup_that_reads_the_file_throughout_the_shutdown_costs_no_write() {
    let folder = tempdir().unwrap();
    let (server, _party, wounded) = with_a_write_back_due(&folder).await;
    let backup = file(&folder);
    backup.execute_batch("BEGIN; SELECT count(*) FROM characters").unwrap();
    assert_eq!(server.stop("TERM").status, 0);
    assert_eq!(stored_with_health(&folder, 7), [wounded]);
}

#[tokio::test]
async fn a_stopped_server_leaves_all_in_the_one_file() {
    let folder = tempdir().unwrap();
    let (server, _party, wounded) = with_a_write_back_due(&folder).await;
    assert_eq!(server.stop("TERM").status, 0);
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    assert_eq!(stored_with_health(&folder, 7), [wounded]);
}

#[tokio::test]
async fn a_write_back_that_is_lost_fails_the_run() {
    let folder = tempdir().unwrap();
    let (server, _party, _) = with_a_write_back_due(&folder).await;
    let trigger =
        "CREATE TRIGGER no AFTER UPDATE ON characters BEGIN SELECT RAISE(ROLLBACK, 'full'); END";
    file(&folder).execute_batch(trigger).unwrap();
    let stopped = server.stop("TERM");
    stopped.fails(1, "changes to 1 of the characters were lost");
    assert_eq!(total(&stopped, "joined"), 2);
}

#[tokio::test]
async fn a_name_with_an_invisible_character_cannot_register_but_a_stored_one_logs_in() {
    let folder = tempdir().unwrap();
    tickwire_in(folder.path(), "account add old --accounts a.db", PASSWORD).clean();
    file(&folder).execute("UPDATE accounts SET name = 'o\u{200d}ld'", []).unwrap();
    let (server, mut party) = (serve(&folder), Party::default());
    for hidden in ['\u{ad}', '\u{200d}', '\u{e0041}', '\u{3164}'] {
        let credentials = named(&format!("mi{hidden}ra")).register(true);
        assert_eq!(party.log_in(&server, credentials).await, Err(Reason::BadName));
    }
    assert_eq!(party.log_in(&server, named("o\u{200d}ld").register(true)).await, Ok(()));
    assert!(server.stop("INT").stderr.contains(r"joined as o\u{200d}ld"));
}

#[tokio::test]
async fn a_host_with_another_certificate_is_not_reached_so_roles_swap_and_then_it_is_called_off() {
    let server = Server::start(Path::new("."), "ronin");
    let mut party = Party::of(&server, 1).await;
    for name in ["p1", "p2"] {
        party.log_in_claiming(&server, named(name).register(true), Some([1; 32])).await.unwrap();
    }
    party.agree(1, 2).await;
    let ended = party.until(1, |event| match event {
        Lobby(ClientEvent::BattleEnded(_, reason)) => Some(reason),
        _ => None,
    });
    assert_eq!(ended.await, Reason::Unreachable);
    party.agree(1, 0).await;
    party.until(0, |event| (event == Started).then_some(())).await;
    let battle = party.lobby(0).battle().unwrap();
    assert_eq!((battle.attempt, battle.role), (2, Role::Host));
}

#[tokio::test]
async fn logins_are_checked_and_limited_and_no_password_is_kept_or_logged() {
    let folder = tempdir().unwrap();
    let server = serve(&folder);
    let mut party = Party::of(&server, 1).await;
    let guess = Credentials::new("P0", "hunter2");
    for (credentials, reason) in [
        (named("nobody"), Reason::WrongCredentials),
        (named("evil\u{202e}").register(true), Reason::BadName),
        (guess.clone().register(true), Reason::NameTaken),
        (guess.clone(), Reason::WrongCredentials),
    ] {
        assert_eq!(party.log_in(&server, credentials).await, Err(reason));
    }
    let mut guesses = 0;
    while party.log_in(&server, guess.clone()).await != Err(Reason::TooManyAttempts) {
        guesses += 1;
        assert!(guesses < 20);
    }
    tickwire_in(folder.path(), "account add zoë --accounts a.db", PASSWORD).clean();
    assert_eq!(party.log_in(&server, named("zoë")).await, Ok(()));

    let log = server.stop("INT").stderr;
    let stored = std::fs::read(folder.path().join("a.db")).unwrap();
    for text in [&*log, &String::from_utf8_lossy(&stored)] {
        assert!(text.contains("zoë") && !text.contains(PASSWORD) && !text.contains("hunter2"));
    }
}

#[tokio::test]
async fn accounts_files_of_formats_1_and_2_keep_opening() {
    for (version, first) in [(1, ("Aki", 0)), (2, ("Botan", 2))] {
        let folder = tempdir().unwrap();
        let bytes = testdata(&format!("formats/accounts-{version}.db"));
        std::fs::write(folder.path().join("a.db"), bytes).unwrap();
        let (server, mut party) = (serve(&folder), Party::default());
        assert_eq!(party.log_in(&server, named("mira")).await, Ok(()));
        let found = party.lobby(0).characters();
        assert_eq!((found.len(), (&*found[0].name, found[0].experience)), (8, first));
    }
}

#[test]
fn bots_register_fight_and_are_recorded() {
    let folder = tempdir().unwrap();
    let server = Server::start(folder.path(), "ronin --accounts a.db --record game.pcapng");
    let has_death = (0..20).any(|_| {
        let report = &tickwire(&bots(&server, "--clients 8 --seconds 2"), "").clean().json()[0];
        assert_eq!([&report["connected"], &report["failed"]], [8, 0]);
        !stored_with_health(&folder, 0).is_empty() && !stored_with_health(&folder, 50).is_empty()
    });
    let listed = bots(&server, "--seconds 0.1 --credentials -");
    tickwire(&listed, "mira:right").clean();
    tickwire(&listed, "mira:wrong").fails(1, "the name is taken");
    let stopped = server.stop("TERM");
    assert!(has_death && total(&stopped, "battles") > 0);
    assert_eq!(total(&stopped, "deaths"), stored_with_health(&folder, 0).len() as u64);

    let summaries =
        tickwire_in(folder.path(), "inspect game.pcapng --summary --json", "").clean().json();
    let count = |key| summaries.iter().map(|it| it[key].as_u64().unwrap()).sum::<u64>();
    assert_eq!([count("errors"), count("battles_finished")], [0, 2 * total(&stopped, "battles")]);
    assert!(summaries.iter().any(|it| it["login"] == "rejected: the name is taken"));
}

#[test]
fn without_a_file_only_loopback_is_bound_and_a_recording_never_replaces_the_file() {
    let server = Server::start(Path::new("."), "ronin --max-clients 1");
    tickwire(&bots(&server, "--clients 2 --seconds 0.1"), "").fails(1, "the server is full");
    tickwire("serve ronin --listen 0.0.0.0:0", "").fails(2, "only loopback");
    let args = "serve ronin --listen 127.0.0.1:0 --accounts a.db --record ./a.db";
    tickwire_in(tempdir().unwrap().path(), args, "").fails(2, "would overwrite");
}

#[test]
fn messages_convert_both_ways_and_bad_ones_name_their_causes() {
    let login = json!({"login": {"version": 1, "name": "Ada", "password": "pw", "register": true}});
    let vectors = [
        ("0a0d080112034164611a0270772801", login),
        ("1a020807", json!({"invite_player": {"player_id": "7"}})),
        ("f201040829 1000", json!({"refusal": {"reason": "REASON_PLAYER_BUSY", "player_id": "0"}})),
        ("c202030a01ff", json!({"join_battle": {"ticket": "/w=="}})),
        ("920300", json!({"battle_started": {}})),
    ];
    for (hex, json) in vectors {
        assert_eq!(tickwire("encode ronin", json.to_string()).stdout.trim(), hex.replace(' ', ""));
        assert_eq!(tickwire("decode ronin", hex).clean().json(), [json]);
    }
    for (command, line, cause) in [
        ("decode", "1a0508", "runs past the end"),
        ("decode", "000000041a020807", "length prefix"),
        ("encode", r#"{"logn":{}}"#, "login"),
        ("encode", r#"{"ping":{},"pong":{}}"#, "as well as"),
    ] {
        let run = tickwire(&format!("{command} ronin"), line);
        assert!(run.status == 1 && run.stdout.contains(cause), "{run:?}");
    }
}

#[test]
fn a_recording_is_summed_up_and_its_secrets_are_masked() {
    let inspect = |flags| {
        tickwire(&format!("inspect formats/recording-1-ronin.pcapng {flags}"), "").clean().stdout
    };
    insta::assert_snapshot!("ronin_summary", inspect("--summary"));
    let (masked, shown) = (inspect(""), inspect("--show-secrets"));
    assert!(masked.contains("password=***") && masked.contains("ticket=***"));
    assert!(shown.contains(PASSWORD) && shown.contains("ticket=0x"));
    for text in [masked, inspect("--mermaid")] {
        assert!(!text.contains(PASSWORD) && !text.contains("ticket=0x"));
    }
}
