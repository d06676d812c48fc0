//! Standard output, standard error, and files that are replaced in one step.

use std::cell::RefCell;
use std::fmt::Display;
use std::fs;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use serde::Serialize;

use crate::exit::Usage;
use crate::spool::{Entry, Spool};
use crate::{escape, log};

/// A game writes only when it starts and when it ends.
const MAX_WAITING_WRITES: usize = 256;

/// Buffered standard output, written through a shared reference.
///
/// An [`Input`](crate::input::Input) flushes it before every read. So results appear as soon as a
/// pipe runs dry, and a file still costs few system calls.
///
/// When its reader leaves, as `head` does, writes fail, and that ends the command with no error.
pub(crate) struct Output(RefCell<BufWriter<Sink>>);

enum Sink {
    Direct(Reader),
    Spooled(Spool<Vec<u8>>),
}

/// Whoever is at the other end of standard output.
struct Reader {
    is_terminal: bool,
    is_gone: bool,
    /// Whether the command goes on without it.
    is_optional: bool,
}

/// Tells standard output's broken pipe from that of a recording or a socket.
#[derive(Debug, thiserror::Error)]
#[error("standard output is closed")]
struct ReaderGone;

impl Output {
    pub(crate) fn stdout() -> Self {
        Self(RefCell::new(BufWriter::with_capacity(64 << 10, Sink::Direct(Reader::new()))))
    }

    /// For a game, which must neither wait for a reader nor end with it.
    pub(crate) fn spool(&self) -> io::Result<()> {
        let mut reader = Reader { is_optional: true, ..Reader::new() };
        let write = move |entry: Entry<Vec<u8>>| match entry {
            Entry::Item(bytes) => reader.write_all(&bytes),
            Entry::Gap(_) => Ok(()),
        };
        let spool = Spool::start("output", MAX_WAITING_WRITES, write)?;
        *self.0.borrow_mut().get_mut() = Sink::Spooled(spool);
        Ok(())
    }

    /// For a command that also has a verdict to reach or a file to write. If the reader leaves,
    /// writes go nowhere and do not fail.
    pub(crate) fn outlive_reader(&self) {
        if let Sink::Direct(reader) = self.0.borrow_mut().get_mut() {
            reader.is_optional = true;
        }
    }

    /// Whether a write has shown that the reader left.
    pub(crate) fn is_unread(&self) -> bool {
        matches!(self.0.borrow().get_ref(), Sink::Direct(reader) if reader.is_gone)
    }

    /// Writes all that is still held.
    pub(crate) fn finish(&self) -> Result<()> {
        let mut out = self.0.borrow_mut();
        out.flush()?;
        match out.get_ref() {
            Sink::Direct(_) => Ok(()),
            Sink::Spooled(spool) => {
                spool.drain().map_err(|loss| anyhow!("the results were lost: {}", loss.cause))
            }
        }
    }

    pub(crate) fn json_line(&self, value: &impl Serialize) -> io::Result<()> {
        let mut out = self.0.borrow_mut();
        escape::json(&mut *out, value)?;
        out.write_all(b"\n")
    }

    /// Writes a line to standard error, after the results so far.
    pub(crate) fn remark(&self, text: impl Display) {
        // A failed flush shows again at the next write.
        let _ = self.0.borrow_mut().flush();
        log::write(format!("{}\n", escape::terminal(&text.to_string())));
    }
}

impl Write for &Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.borrow_mut().flush()
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Direct(reader) => reader.write_all(bytes)?,
            Self::Spooled(spool) => spool.push(bytes.into()),
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Reader {
    fn new() -> Self {
        Self { is_terminal: io::stdout().is_terminal(), is_gone: false, is_optional: false }
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        if !self.is_gone {
            let mut stdout = io::stdout().lock();
            match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
                Err(error) if self.has_left(&error) => self.is_gone = true,
                written => return written,
            }
        }
        if self.is_optional {
            return Ok(());
        }
        Err(io::Error::new(io::ErrorKind::BrokenPipe, ReaderGone))
    }

    /// A closed terminal gives a general I/O error, and afterwards no longer counts as a terminal.
    fn has_left(&self, error: &io::Error) -> bool {
        error.kind() == io::ErrorKind::BrokenPipe
            || (self.is_terminal && !io::stdout().is_terminal())
    }
}

/// Whether all that went wrong is that standard output's reader left.
pub(crate) fn is_reader_gone(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>()?.get_ref());
    causes.any(|cause| cause.is::<ReaderGone>())
}

/// Gives `path` these contents, or leaves it as it was. `-` is standard output.
pub(crate) fn save(path: &Path, contents: &[u8], mut out: &Output) -> Result<()> {
    if path == Path::new("-") {
        return Ok(out.write_all(contents)?);
    }
    replace(path, contents).with_context(|| format!("cannot write {}", path.display()))
}

/// Refuses an output flag whose file is one of the command's other files.
pub(crate) fn check_apart(
    (flag, output): (&str, Option<&Path>),
    others: &[Option<&Path>],
) -> Result<(), Usage> {
    let Some(output) = output.filter(|&output| output != Path::new("-")) else { return Ok(()) };
    let is_same = |other: &&Path| {
        *other == output
            || output
                .canonicalize()
                .is_ok_and(|output| other.canonicalize().is_ok_and(|it| it == output))
    };
    match others.iter().copied().flatten().find(is_same) {
        Some(other) => {
            Err(Usage(format!("{flag} would overwrite {}; name another file", other.display())))
        }
        None => Ok(()),
    }
}

/// Empties or makes a file that only its owner can read. A pipe or a device is left as it is.
pub(crate) fn create_private(path: &Path) -> io::Result<fs::File> {
    let file = private().create(true).truncate(true).open(path)?;
    #[cfg(unix)]
    if file.metadata()?.is_file() {
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    }
    Ok(file)
}

/// Opens for writing. A file that this makes can be read only by its owner.
pub(crate) fn private() -> fs::OpenOptions {
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        // A device or a pipe must be written to, not renamed over.
        return fs::write(path, contents);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let mut file = tempfile::Builder::new()
        .make_in(path.parent().unwrap_or(&path), |path| fs::File::create_new(path))?;
    if let Some(existing) = existing {
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
