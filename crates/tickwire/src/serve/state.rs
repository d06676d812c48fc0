//! `--state`: the file that carries the rooms from one run of the server to the next.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use super::state_format::{self, MAGIC};
use crate::exit::Usage;
use crate::output;
use crate::protocol::Protocol;
use crate::runtime::seconds;

const DEFAULT_GRACE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "scene")]
pub(super) struct Args {
    /// Save the game here when stopped, and go on from it at the next start. Players resume
    #[arg(long, value_name = "FILE")]
    pub(super) state: Option<PathBuf>,
    /// Let a player whose connection breaks come back within this many seconds [default: 60 with --state]
    #[arg(long, value_name = "S", value_parser = seconds)]
    grace: Option<Duration>,
}

impl Args {
    pub(super) fn check(&self, protocol: Protocol) -> Result<(), Usage> {
        let given = [("--state", self.state.is_some()), ("--grace", self.grace.is_some())];
        protocol.check_flags(&[Protocol::Scene], &given)
    }

    /// `None` unless players may resume.
    pub(super) fn grace(&self) -> Option<Duration> {
        self.grace.or(self.state.as_ref().map(|_| DEFAULT_GRACE))
    }
}

/// Gives `restore` each saved room's name and scene, unless there is no file yet. It also fails if the
/// file could not be written, since to learn that at the end would lose the game.
pub(super) fn read(path: &Path, mut restore: impl FnMut(&str, &[u8]) -> Result<()>) -> Result<()> {
    let restored = contents(path).and_then(|file| {
        let rooms = file.as_deref().map(state_format::decode).transpose()?;
        rooms.into_iter().flatten().try_for_each(|(name, scene)| restore(name, scene))
    });
    restored
        .with_context(|| format!("cannot go on from {}, which is left as it is", path.display()))?;
    draft(path).map(drop).with_context(|| cannot_write(path))
}

/// The old file stays whole until the new one is on the disk.
pub(super) fn write(path: &Path, rooms: &[(&str, Vec<u8>)]) -> Result<()> {
    let rooms: Vec<_> = rooms.iter().map(|(name, scene)| (*name, &scene[..])).collect();
    let replace = || -> io::Result<()> {
        let (mut draft, path) = draft(path)?;
        draft.write_all(&state_format::encode(&rooms))?;
        draft.as_file().sync_all()?;
        draft.persist(&path)?;
        // So that the new name outlasts a power cut too. Not every system can sync a folder.
        _ = path.parent().map(|folder| File::open(folder)?.sync_all());
        Ok(())
    };
    replace().with_context(|| cannot_write(path))
}

fn contents(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        metadata => ensure!(metadata?.is_file(), "it is not a plain file"),
    }
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    // Some other file may be huge, and its start is enough to refuse it.
    (&file).take(MAGIC.len() as u64).read_to_end(&mut bytes)?;
    if bytes == MAGIC {
        file.read_to_end(&mut bytes)?;
    }
    Ok(Some(bytes))
}

/// A new private file, and the one that it is to replace. A link is followed, and stays a link.
fn draft(path: &Path) -> io::Result<(NamedTempFile, PathBuf)> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let create = |path: &Path| output::private().create_new(true).open(path);
    Ok((tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), create)?, path))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
