//! Standard output, standard error, and files that are replaced in one step.

use std::cell::RefCell;
use std::fmt::Display;
use std::fs;
use std::io::{self, BufWriter, Stdout, Write};
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::escape;
use crate::exit::Usage;

/// Buffered standard output, written through a shared reference.
///
/// An [`Input`](crate::input::Input) flushes it before every read. So results appear as soon as a
/// pipe runs dry, and a file still costs few system calls.
pub(crate) struct Output(RefCell<BufWriter<Stdout>>);

impl Output {
    pub(crate) fn stdout() -> Self {
        Self(RefCell::new(BufWriter::with_capacity(64 << 10, io::stdout())))
    }

    pub(crate) fn json_line(&self, value: &impl Serialize) -> io::Result<()> {
        let mut out = self.0.borrow_mut();
        escape::json(&mut *out, value)?;
        out.write_all(b"\n")
    }

    /// Writes a line to standard error, after the results so far.
    pub(crate) fn remark(&self, text: impl Display) {
        // A failed flush shows again at the next write, and standard error has nowhere to complain.
        let _ = self.0.borrow_mut().flush();
        let _ = writeln!(io::stderr(), "{}", escape::terminal(&text.to_string()));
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
