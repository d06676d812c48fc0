//! `watch`, and both wire versions on one `serve scene`.

use serde_json::{Value, json};

use crate::run::{tickwire, tickwire_in};
use crate::server::{Server, total};

#[test]
fn a_watcher_learns_the_schema_and_sees_bots_of_both_versions() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(folder.path(), "scene --record game.pcapng");
    let to = format!("{} {}", server.said("listening"), server.trust());
    let runs = ["watch {} --hello Ada --json", "watch {}", "bot scene {}", "bot scene {} --wire 2"];
    let [json, text, ..] = std::thread::scope(|scope| {
        let start = |args: &str| {
            let args = args.replace("{}", &to) + " --seconds 2";
            scope.spawn(move || tickwire(&args, "").clean())
        };
        runs.map(start).map(|run| run.join().unwrap())
    });
    tickwire(&format!("watch {to} --hello {}", "x".repeat(33)), "").fails(1, "a name is 1 to 32");
    tickwire(&format!("watch {}", server.said("listening")), "").fails(1, "--fingerprint");
    assert_eq!(total(&server.stop("INT"), "joined"), 4);

    let schema = tickwire("serve scene --print-schema", "").clean().stdout;
    let lines = json.json();
    assert_eq!(lines[0], json!({"schema": schema.trim_end()}));
    assert_eq!(lines[1]["event"], "connected");
    let is_mine = |line: &&Value| line["kind"] == "Avatar" && line["owner"] == lines[1]["client"];
    let avatar = &lines.iter().find(is_mine).unwrap()["values"];
    assert_eq!((&avatar["name"], &avatar["weapon"]), (&json!("Ada"), &json!("Pistol")));
    assert!(text.stdout.contains(r#"values={name="watcher" is_bot=false pose={position=["#));

    let messages = tickwire_in(folder.path(), "inspect game.pcapng --json", "").clean().messages();
    let hellos = |version| messages.iter().filter(|it| it["version"] == version).count();
    assert_eq!([hellos(1), hellos(2)], [1, 4]);
}

#[test]
fn the_wire_flag_is_for_scene_alone() {
    tickwire("bot arena 127.0.0.1:1 --wire 2", "").fails(2, "--wire is for scene");
    tickwire("sim bnet --wire 2", "").fails(2, "--wire is for scene");
    tickwire("sim scene --wire 3", "").fails(2, "1..=2");
    tickwire("serve arena --print-schema", "").fails(2, "--print-schema is for scene");
}
