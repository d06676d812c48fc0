//! The CSV files of `serve arena --diagnostics`.

use std::collections::btree_map::{self, BTreeMap};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use tickwire_games::arena::Diagnostic;

use crate::spool::{Entry, Spool};

/// Over five seconds of a match of 200 players.
const MAX_WAITING_ROWS: usize = 65_536;

/// Writes on another thread, so that the game never waits for the disk.
pub(super) struct Folder {
    path: PathBuf,
    rows: Spool<Diagnostic>,
}

struct Files {
    folder: PathBuf,
    open: BTreeMap<&'static str, File>,
    /// A failed write may have left half a row, to which nothing must be joined.
    has_failed: bool,
}

impl Folder {
    pub(super) fn create(path: &Path) -> Result<Self> {
        fs::create_dir_all(path).with_context(|| format!("cannot make {}", path.display()))?;
        let mut files = Files { folder: path.into(), open: BTreeMap::new(), has_failed: false };
        let rows = Spool::start("diagnostics", MAX_WAITING_ROWS, move |entry| files.take(entry))?;
        Ok(Self { path: path.into(), rows })
    }

    pub(super) fn append(&self, rows: impl Iterator<Item = Diagnostic>) {
        rows.for_each(|row| self.rows.push(row));
    }

    /// Fails if a row was lost.
    pub(super) fn close(self) -> Result<()> {
        self.rows.drain().map_err(|loss| {
            let path = self.path.display();
            anyhow!("{} rows of the diagnostics in {path} were lost: {}", loss.items, loss.cause)
        })
    }
}

impl Files {
    fn take(&mut self, entry: Entry<Diagnostic>) -> io::Result<()> {
        match entry {
            Entry::Item(_) if self.has_failed => Err(io::ErrorKind::Other.into()),
            Entry::Item(row) => self.write(row).inspect_err(|error| {
                self.has_failed = true;
                let path = self.folder.display();
                tracing::error!(
                    "cannot write the diagnostics in {path}: {error}; the game goes on without them"
                );
            }),
            Entry::Gap(rows) => {
                tracing::warn!("{rows} rows of the diagnostics came too fast, and were lost");
                Ok(())
            }
        }
    }

    /// Adds to the files, so that an earlier run's rows are kept.
    fn write(&mut self, row: Diagnostic) -> io::Result<()> {
        let file = match self.open.entry(row.file_name()) {
            btree_map::Entry::Occupied(entry) => entry.into_mut(),
            btree_map::Entry::Vacant(entry) => {
                let path = self.folder.join(row.file_name());
                let mut file = File::options().create(true).append(true).open(path)?;
                if file.metadata()?.len() == 0 {
                    writeln!(file, "{}", row.header())?;
                }
                entry.insert(file)
            }
        };
        file.write_all(format!("{row}\n").as_bytes())
    }
}
