//! The CSV files of `serve arena --diagnostics`.

use std::collections::btree_map::{BTreeMap, Entry};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tickwire_games::arena::Diagnostic;

pub(super) struct Folder {
    path: PathBuf,
    files: BTreeMap<&'static str, BufWriter<File>>,
}

impl Folder {
    pub(super) fn create(path: &Path) -> Result<Self> {
        fs::create_dir_all(path).with_context(|| format!("cannot make {}", path.display()))?;
        Ok(Self { path: path.into(), files: BTreeMap::new() })
    }

    /// Adds to the files, so that an earlier run's rows are kept.
    pub(super) fn append(&mut self, mut rows: impl Iterator<Item = Diagnostic>) -> Result<()> {
        rows.try_for_each(|row| self.write(row))
            .and_then(|()| self.files.values_mut().try_for_each(Write::flush))
            .with_context(|| format!("cannot write the diagnostics in {}", self.path.display()))
    }

    fn write(&mut self, row: Diagnostic) -> io::Result<()> {
        let file = match self.files.entry(row.file_name()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let path = self.path.join(row.file_name());
                let mut file = File::options().create(true).append(true).open(path)?;
                if file.metadata()?.len() == 0 {
                    writeln!(file, "{}", row.header())?;
                }
                entry.insert(BufWriter::new(file))
            }
        };
        writeln!(file, "{row}")
    }
}
