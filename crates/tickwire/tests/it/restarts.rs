//! `serve scene --state`: stopping in the middle of a match, and going on.

use std::collections::BTreeMap;
use std::fs;

use tempfile::TempDir;

use crate::hosting::{METRICS, aimed, metric, wait_until};
use crate::run::{testdata, tickwire, tickwire_in};
use crate::server::Server;

const SKIRMISH: &str = "scene --game skirmish --state game --cert cert --key key";
/// Those of room 2 in the stored file.
const SCORES: [(&str, u64); 3] = [("bot2", 1), ("bot4", 2), ("bot6", 3)];

fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    fs::write(folder.path().join("cert"), made.cert.pem()).unwrap();
    fs::write(folder.path().join("key"), made.signing_key.serialize_pem()).unwrap();
    folder
}

/// The bots' scores by name, as a watcher in this room is told them.
fn scores(server: &Server, hello: &str) -> BTreeMap<String, u64> {
    let mut seen = BTreeMap::new();
    // On a busy machine, a short look ends before the watcher is in.
    let mut seconds = 0.25;
    wait_until(|| {
        seconds *= 2.0;
        let flags = format!("--hello {hello} --seconds {seconds}");
        let run = tickwire(&aimed("watch", server, &flags), "");
        let players = run.json().into_iter().filter(|line| line["event"] == "spawned");
        let score = |line: serde_json::Value| {
            Some((line["values"]["name"].as_str()?.to_owned(), line["values"]["score"].as_u64()?))
        };
        seen = players.filter_map(score).collect();
        seen.remove("watcher").is_some()
    });
    seen
}

/// Stops the server, and starts another at its address.
#[cfg(unix)]
fn restart(server: Server, folder: &std::path::Path, flags: &str) -> Server {
    let address = server.said("listening").to_owned();
    assert_eq!(server.stop("TERM").status, 0);
    Server::start(folder, &format!("{flags} --listen {address}"))
}

#[cfg(unix)]
#[test]
fn twelve_bots_play_on_with_their_scores_after_a_restart() {
    use std::os::unix::fs::PermissionsExt;

    let (folder, flags) = (folder(), format!("{SKIRMISH} {METRICS}"));
    let server = Server::start(folder.path(), &flags);
    let bots = crate::hosting::Bots::start("bot scene", &server, "--game skirmish --clients 12");
    let mut before = BTreeMap::new();
    wait_until(|| {
        before = scores(&server, "watcher");
        before.len() == 12 && before.values().sum::<u64>() >= 3
    });

    let server = restart(server, folder.path(), &flags);
    let mode = fs::metadata(folder.path().join("game")).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
    let after = scores(&server, "watcher");
    assert!(before.iter().all(|(name, score)| after[name] >= *score), "{before:?} {after:?}");
    wait_until(|| metric(&server, "resumes_total") == 12);
    wait_until(|| scores(&server, "watcher").values().sum::<u64>() > after.values().sum());
    let report = bots.stop();
    assert_eq!((&report["resumed"], &report["failed"]), (&12.into(), &0.into()), "{report}");
}

#[cfg(unix)]
#[test]
fn the_small_games_players_find_their_rooms_again_with_spent_join_tokens() {
    let flags =
        format!("scene --state game --cert cert --key key --rooms 3 --join-tokens {METRICS}");
    let folder = folder();
    let mut server = Server::start(folder.path(), &flags);
    let bots = "--wire 2 --clients 6 --rooms 3 --join-tokens";
    let bots = crate::hosting::Bots::start("bot scene", &server, bots);
    for _ in 0..2 {
        // They have taken their tickets once they have all moved.
        wait_until(|| metric(&server, "players") == 6);
        let moves = metric(&server, "messages_received_total");
        wait_until(|| metric(&server, "messages_received_total") > moves + 200);
        server = restart(server, folder.path(), &flags);
        assert_eq!(metric(&server, "rooms"), 3);
    }
    wait_until(|| {
        metric(&server, "players") == 6 && metric(&server, "messages_received_total") > 200
    });
    let report = bots.stop();
    assert_eq!((&report["resumed"], &report["failed"]), (&6.into(), &0.into()), "{report}");
    wait_until(|| metric(&server, "rooms") == 0);
    assert!(!server.stop("TERM").stderr.contains("a bug in tickwire"));
}

#[test]
fn the_first_version_of_the_file_still_opens() {
    let folder = folder();
    fs::write(folder.path().join("game"), testdata("formats/state-1.bin")).unwrap();
    let server = Server::start(folder.path(), &format!("{SKIRMISH} --rooms 2 {METRICS}"));
    assert_eq!((metric(&server, "rooms"), metric(&server, "suspended_players")), (2, 6));
    let scores = scores(&server, "watcher@2");
    assert_eq!(Vec::from_iter(scores), SCORES.map(|(name, score)| (name.into(), score)));
}

#[test]
fn a_file_that_cannot_be_used_is_named_and_left_as_it_is() {
    let (folder, good) = (folder(), testdata("formats/state-1.bin"));
    let changed = |at: usize, byte| [&good[..at], &[byte], &good[at + 1..]].concat();
    let serve = |flags: &str| {
        tickwire_in(folder.path(), &format!("serve scene --listen 127.0.0.1:0 {flags}"), "")
    };
    let usual = "--game skirmish --rooms 2";
    for (bytes, flags, cause) in [
        (Vec::new(), usual, "it is cut short"),
        (good[..good.len() / 2].into(), usual, "it is cut short"),
        (good[..good.len() - 1].into(), usual, "it is cut short"),
        (changed(100, !good[100]), usual, "it is damaged"),
        (changed(8, 2), usual, "it is newer than this tickwire"),
        (b"hello\n".into(), usual, "it is not a state file"),
        (good.clone(), "--rooms 2", "there is no kind \"Match\""),
        (good.clone(), "--game skirmish", "it was saved with --rooms"),
        (good.clone(), "--game skirmish --rooms 1", "more rooms than --rooms allows"),
    ] {
        fs::write(folder.path().join("game"), &bytes).unwrap();
        let run = serve(&format!("--state game {flags}"));
        run.fails(1, cause);
        run.fails(1, "cannot go on from game");
        assert!(fs::read(folder.path().join("game")).unwrap() == bytes);
    }
    serve("--state absent/game").fails(1, "cannot write absent/game");
    serve("--state .").fails(1, "it is not a plain file");
    serve("--state game --record game").fails(2, "would overwrite game");
    tickwire("serve arena --state game", "").fails(2, "--state is for scene, not arena");
}

/// A limit on the size of files has the system kill it in the middle of the write.
#[cfg(target_os = "linux")]
#[test]
fn a_server_that_is_killed_while_it_writes_leaves_the_old_file_whole() {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};

    let (folder, old) = (folder(), testdata("formats/state-1.bin"));
    fs::write(folder.path().join("game"), &old).unwrap();
    let quiet = |command: &mut std::process::Command| _ = command.env_remove("RUST_LOG");
    let server = Server::start_with(folder.path(), &format!("{SKIRMISH} --rooms 2"), quiet);
    let pid = Pid::from_raw(server.id() as i32);
    prlimit(pid, Resource::Core, Rlimit { current: Some(0), maximum: Some(0) }).unwrap();
    prlimit(pid, Resource::Fsize, Rlimit { current: Some(500), maximum: Some(500) }).unwrap();
    assert_ne!(server.stop("TERM").status, 0);
    assert!(fs::read(folder.path().join("game")).unwrap() == old);
}
