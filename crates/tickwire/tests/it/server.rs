//! Runs `tickwire serve` on free loopback ports.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Seek};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::run::Run;
use crate::signals;

pub(crate) const SECRET: &str = "tickwire-test-secret-0123456789ab";

pub(crate) struct Server {
    child: Child,
    stdout: BufReader<ChildStdout>,
    log: std::fs::File,
    /// The last word of each start-up line, by its first.
    said: HashMap<String, String>,
}

impl Server {
    /// Returns once it is listening. It logs all that it can.
    pub(crate) fn start(folder: &Path, args: &str) -> Self {
        Self::start_with(folder, args, |_| {})
    }

    /// As `start`, with a last word on the command.
    pub(crate) fn start_with(folder: &Path, args: &str, adjust: impl FnOnce(&mut Command)) -> Self {
        let log = tempfile::tempfile().unwrap();
        let any_port = if args.contains("--listen") { "" } else { "--listen 127.0.0.1:0" };
        let mut command = Command::new(env!("CARGO_BIN_EXE_tickwire"));
        signals::prepare(&mut command)
            .args(format!("serve {args} {any_port}").split_whitespace())
            .envs([("RUST_LOG", "trace"), ("TICKWIRE_JWT_SECRET", SECRET)])
            .current_dir(folder)
            .stdout(Stdio::piped())
            .stderr(log.try_clone().unwrap());
        adjust(&mut command);
        let mut child = command.spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let mut server = Self { child, stdout, log, said: HashMap::new() };
        server.read_until("listening");
        server
    }

    /// Returns once it has printed another line that starts with this word.
    pub(crate) fn read_until(&mut self, first_word: &str) {
        self.said.remove(first_word);
        while !self.said.contains_key(first_word) {
            let mut line = String::new();
            self.stdout.read_line(&mut line).unwrap();
            let words: Vec<_> = line.split_whitespace().collect();
            let [first, .., last] = words[..] else { panic!("{:?}", self.wait()) };
            self.said.insert(first.into(), last.into());
        }
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn said(&self, first_word: &str) -> &str {
        &self.said[first_word]
    }

    /// The flag with which a bot trusts it.
    pub(crate) fn trust(&self) -> String {
        format!("--fingerprint {}", self.said("fingerprint"))
    }

    /// Returns once it has logged `text` this many times.
    #[cfg(unix)]
    pub(crate) fn wait_for_log(&self, text: &str, times: usize) {
        let start = std::time::Instant::now();
        loop {
            let mut log = vec![0; self.log.metadata().unwrap().len() as usize];
            std::os::unix::fs::FileExt::read_exact_at(&self.log, &mut log, 0).unwrap();
            if String::from_utf8_lossy(&log).matches(text).count() >= times {
                return;
            }
            assert!(start.elapsed().as_secs() < 60, "it never logged {text:?}");
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
    }

    #[cfg(unix)]
    pub(crate) fn pause_for(&mut self, time: std::time::Duration) {
        signals::send(&mut self.child, "STOP");
        std::thread::sleep(time);
        signals::send(&mut self.child, "CONT");
    }

    pub(crate) fn signal(&mut self, signal: &str) {
        signals::send(&mut self.child, signal);
    }

    /// Sends it this signal, and gives what it printed from then on, and its log.
    pub(crate) fn stop(mut self, signal: &str) -> Run {
        signals::send(&mut self.child, signal);
        let stopped = self.wait();
        // Windows gives a killed program a status, where Unix gives none.
        if cfg!(windows) && signal == "KILL" { Run { status: -1, ..stopped } } else { stopped }
    }

    pub(crate) fn wait(&mut self) -> Run {
        let (mut stdout, mut stderr) = (String::new(), String::new());
        self.stdout.read_to_string(&mut stdout).unwrap();
        let status = self.child.wait().unwrap().code().unwrap_or(-1);
        self.log.rewind().and_then(|()| self.log.read_to_string(&mut stderr)).unwrap();
        Run { status, stdout, stderr }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// One of the totals that a stopped server printed.
pub(crate) fn total(stopped: &Run, name: &str) -> u64 {
    let mut rows = stopped.stdout.lines().filter_map(|line| line.split_once(' '));
    rows.find(|row| row.0 == name).unwrap().1.trim().parse().unwrap()
}
