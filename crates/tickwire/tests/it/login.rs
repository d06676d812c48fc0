//! Accounts, the REST login and the zone's check of its tokens.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::run::{testdata, tickwire, tickwire_in};
use crate::server::{SECRET, Server};

const PASSWORD: &str = "open: sésame ";

fn folder_with_mira() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let typed = format!("\u{feff}{PASSWORD}\r\nignored\r\n");
    let added = tickwire_in(folder.path(), "account add Mira --accounts a.db", typed).clean();
    assert_eq!(added.stdout, "added Mira as account 1\n");
    folder
}

fn post(server: &Server, body: &str) -> (u16, Value) {
    let mut stream = TcpStream::connect(server.said("login")).unwrap();
    let head = "POST /api/v1/auth/static HTTP/1.1\r\nHost: x\r\nContent-Type: application/json";
    stream
        .write_all(format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes())
        .unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    (
        answer[9..12].parse().unwrap(),
        serde_json::from_str(answer.split_once("\r\n\r\n").unwrap().1).unwrap(),
    )
}

fn log_in(server: &Server, name: &str, password: &str) -> (u16, Value) {
    post(server, &json!({ "username": name, "token": password }).to_string())
}

/// Presents a token to the zone.
fn present(server: &Server, token: &Value) -> TcpStream {
    let message = json!({ "authentication": { "token": token, "protocol_version": 2 } });
    let envelope = hex::decode(tickwire("encode bnet", message.to_string()).stdout.trim()).unwrap();
    let mut stream = TcpStream::connect(server.said("listening")).unwrap();
    stream.write_all(&[&(envelope.len() as u32).to_be_bytes()[..], &envelope].concat()).unwrap();
    stream
}

fn next_message(stream: &mut TcpStream) -> Value {
    let mut prefix = [0; 4];
    stream.read_exact(&mut prefix).unwrap();
    let mut envelope = vec![0; u32::from_be_bytes(prefix) as usize];
    stream.read_exact(&mut envelope).unwrap();
    tickwire("decode bnet", hex::encode(envelope)).json().remove(0)
}

#[test]
fn a_token_opens_the_zone_once_and_no_secret_is_logged() {
    let folder = folder_with_mira();
    let server = Server::start(folder.path(), "bnet --accounts a.db");
    let denied = (401, json!({ "error": "Invalid credentials" }));
    assert_eq!(log_in(&server, "mira", "wrong-password"), denied);
    assert_eq!(log_in(&server, "' OR 1=1 --", PASSWORD), denied);
    assert_eq!(post(&server, "{").0, 400);
    let (200, granted) = log_in(&server, "mira", PASSWORD) else { panic!("refused") };

    let mut first = present(&server, &granted["token"]);
    assert!(next_message(&mut first)["authentication_success"].is_object());
    assert!(next_message(&mut first)["world_info"].is_object());
    assert_eq!(
        next_message(&mut present(&server, &granted["token"]))["disconnected"]["reason"],
        "AUTH_FAILED"
    );

    let stopped = server.stop("INT");
    assert!(next_message(&mut first)["disconnected"]["reason"].is_string(), "no goodbye");
    assert!(
        stopped.stderr.contains("joined as Mira") && stopped.stderr.contains("it has been used")
    );
    let signature = granted["token"].as_str().unwrap().rsplit('.').next().unwrap();
    for secret in ["sésame", "wrong-password", signature, SECRET] {
        assert!(!stopped.stderr.contains(secret) && !stopped.stdout.contains(secret));
    }
    let stored =
        String::from_utf8_lossy(&std::fs::read(folder.path().join("a.db")).unwrap()).into_owned();
    assert!(stored.contains("$argon2id$") && !stored.contains("sésame"));
}

#[test]
fn guessing_one_name_is_limited_and_spares_the_others() {
    let folder = folder_with_mira();
    let server = Server::start(folder.path(), "bnet --accounts a.db");
    let _silent = TcpStream::connect(server.said("login")).unwrap();
    let statuses = [(); 8].map(|()| log_in(&server, "nobody", "guess").0);
    assert!(statuses[..5] == [401; 5] && statuses[5..].contains(&429), "{statuses:?}");
    assert_eq!(log_in(&server, "Mira", PASSWORD).0, 200);
}

#[test]
fn bots_log_in_from_a_credentials_file_as_people_save_it() {
    let folder = folder_with_mira();
    tickwire_in(folder.path(), "account add zoë --accounts a.db", "pw").clean();
    let server = Server::start(folder.path(), "bnet --accounts a.db");
    let bots = |clients: u32, file: &str| {
        let (zone, login) = (server.said("listening"), server.said("login"));
        tickwire(
            &format!(
                "bot bnet {zone} --login http://{login}/ --seconds 0.1 --clients {clients} --credentials -"
            ),
            file,
        )
    };
    bots(2, &format!("\u{feff}mira:{PASSWORD}\r\n\r\n zoë:pw")).clean();
    bots(1, "mira:wrong").fails(1, "refused the name or secret");
    bots(2, "mira:x\n").fails(1, "has 1 name:password lines, and --clients is 2");
    bots(2, "mira:x\n\nMIRA:y").fails(1, "line 3: the name is also on line 1");
    let run = bots(1, "hunter2");
    run.fails(1, "line 1: expected name:password");
    assert!(!run.stderr.contains("hunter2"));
}

#[test]
fn bad_accounts_and_files_are_refused_and_nothing_is_lost() {
    let folder = folder_with_mira();
    let add = |name: &str, file: &str, password: &str| {
        let read = |path: &Path| std::fs::read(path).ok();
        let before = read(&folder.path().join(file));
        let run =
            tickwire_in(folder.path(), &format!("account add {name} --accounts {file}"), password);
        assert!(before == read(&folder.path().join(file)));
        run
    };
    add("MIRA", "a.db", "x").fails(1, "the name MIRA is taken");
    add("a:b", "a.db", "x").fails(2, "no colon");
    add("zoe", "new.db", "\n").fails(1, "1 to 1024 bytes");

    std::fs::write(folder.path().join("notes.txt"), "not a database at all").unwrap();
    add("zoe", "notes.txt", "x").fails(1, "not a database");
    let execute = |file, sql| {
        rusqlite::Connection::open(folder.path().join(file)).unwrap().execute_batch(sql).unwrap()
    };
    execute("other.db", "CREATE TABLE songs (title)");
    add("zoe", "other.db", "x").fails(1, "another program's");
    execute("a.db", "PRAGMA user_version = 99");
    add("zoe", "a.db", "x").fails(1, "format version 99");
}

#[test]
fn an_accounts_file_of_format_1_keeps_opening() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.db"), testdata("formats/accounts-1.db")).unwrap();
    let server = Server::start(folder.path(), "bnet --accounts a.db");
    assert_eq!(log_in(&server, "mira", "open sesame").0, 200);
}

#[test]
fn no_new_name_hides_a_character_but_a_stored_one_plays_and_is_spelt_out_in_the_log() {
    let folder = folder_with_mira();
    for (hidden, cause) in [
        ('\u{ad}', "U+00AD"),
        ('\u{200d}', "U+200D"),
        ('\u{e0041}', "U+E0041"),
        ('\u{3164}', "U+3164"),
        ('\u{308}', "composed form"),
    ] {
        let args = format!("account add Mi{hidden}ra --accounts a.db");
        tickwire_in(folder.path(), &args, "pw").fails(2, cause);
    }
    let file = rusqlite::Connection::open(folder.path().join("a.db")).unwrap();
    file.execute("UPDATE accounts SET name = 'Mi\u{ad}ra'", []).unwrap();

    let server = Server::start(folder.path(), "bnet --accounts a.db");
    let (200, granted) = log_in(&server, "mi\u{ad}ra", PASSWORD) else { panic!("refused") };
    let mut zone = present(&server, &granted["token"]);
    assert!(next_message(&mut zone)["authentication_success"].is_object());
    let log = server.stop("INT").stderr;
    assert!(log.contains(r"joined as Mi\u{ad}ra"), "{log}");
}
