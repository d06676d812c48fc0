//! Runs the binary, and reads the test data.

use std::io::{Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

const TESTDATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testdata");

#[derive(Debug)]
pub(crate) struct Run {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Run {
    /// Checks that it succeeded in silence.
    #[track_caller]
    pub(crate) fn clean(self) -> Self {
        assert_eq!((self.status, &*self.stderr), (0, ""));
        self
    }

    #[track_caller]
    pub(crate) fn fails(&self, status: i32, cause: &str) {
        assert!(self.status == status && self.stderr.contains(cause), "{self:?}");
    }

    pub(crate) fn json(&self) -> Vec<Value> {
        json_lines(&self.stdout)
    }

    /// The `message` of each line, which is null for an error.
    pub(crate) fn messages(&self) -> Vec<Value> {
        self.json().iter().map(|line| line["message"].clone()).collect()
    }
}

/// Runs `tickwire ARGS` in the test data's folder.
pub(crate) fn tickwire(args: &str, input: impl AsRef<[u8]>) -> Run {
    tickwire_in(TESTDATA.as_ref(), args, input)
}

pub(crate) fn tickwire_in(folder: &Path, args: &str, input: impl AsRef<[u8]>) -> Run {
    let mut child = spawn(folder, args);
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
    let output = std::thread::scope(|scope| {
        // It may rightly exit before it has read everything.
        scope.spawn(move || stdin.write_all(input).ok());
        child.wait_with_output().unwrap()
    });
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    Run { status: output.status.code().unwrap(), stdout, stderr }
}

pub(crate) fn spawn(folder: &Path, args: &str) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tickwire"));
    command.args(args.split_whitespace()).current_dir(folder);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[cfg(unix)]
pub(crate) fn make_fifo(path: &Path) {
    assert!(Command::new("mkfifo").arg(path).status().unwrap().success());
}

pub(crate) fn testdata(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(TESTDATA).join(name)).unwrap()
}

pub(crate) fn testdata_lines(name: &str) -> Vec<Value> {
    let (bytes, mut text) = (testdata(name), String::new());
    if name.ends_with(".gz") {
        flate2::read::GzDecoder::new(&bytes[..]).read_to_string(&mut text).unwrap();
    } else {
        text = String::from_utf8(bytes).unwrap();
    }
    json_lines(&text)
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Equality of JSON in which a float may be spelled as any decimal that gives the same `f32`.
pub(crate) fn same(ours: &Value, theirs: &Value) -> bool {
    match (ours, theirs) {
        (Value::Object(ours), Value::Object(theirs)) => {
            ours.len() == theirs.len()
                && ours.iter().all(|(key, it)| theirs.get(key).is_some_and(|other| same(it, other)))
        }
        (Value::Array(ours), Value::Array(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| same(a, b))
        }
        _ if ours.is_f64() => {
            ours.as_f64().map(|it| it as f32) == theirs.as_f64().map(|it| it as f32)
        }
        _ => ours == theirs,
    }
}
