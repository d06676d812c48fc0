//! `delta diff` and `delta apply`.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use delta_rle::{DEFAULT_MAX_SNAPSHOT, EncodeError, compact};

use crate::exit::Usage;
use crate::input::Input;
use crate::output::{self, Output};

/// The longest delta that moves on by a byte with each run, which takes 8 bytes to describe.
const MAX_DELTA: usize = 9 * DEFAULT_MAX_SNAPSHOT;

/// Make a delta between two snapshots, or apply one
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  tickwire delta diff tick1.bin tick2.bin -o tick2.delta
  tickwire delta apply tick1.bin tick2.delta -o copy.bin")]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Write the delta that turns BASE into NEW
    #[command(after_help = "Example:\n  tickwire delta diff tick1.bin tick2.bin -o tick2.delta")]
    Diff {
        #[command(flatten)]
        common: Common,
        /// The new snapshot
        new: PathBuf,
    },
    /// Write the snapshot that DELTA makes of BASE
    #[command(after_help = "Example:\n  tickwire delta apply tick1.bin tick2.delta -o tick2.bin")]
    Apply {
        #[command(flatten)]
        common: Common,
        /// The delta, with no packet header
        delta: PathBuf,
    },
}

#[derive(clap::Args)]
struct Common {
    /// The baseline snapshot
    base: PathBuf,
    /// The file to write, or - for standard output. After an error it is as it was
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Use the compact format, which is smaller and lets a snapshot change length
    #[arg(long)]
    compact: bool,
}

impl Args {
    pub(crate) fn run(self, out: &Output) -> Result<()> {
        let (Action::Diff { common, new: second } | Action::Apply { common, delta: second }) =
            &self.action;
        let both_piped = common.base == Path::new("-") && second == Path::new("-");
        ensure!(!both_piped, Usage("only one of the two files can be standard input".into()));
        let base = read(&common.base, DEFAULT_MAX_SNAPSHOT, out)?;
        let result = match self.action {
            Action::Diff { .. } => {
                diff(&base, &read(second, DEFAULT_MAX_SNAPSHOT, out)?, common.compact)
                    .with_context(|| format!("cannot diff {}", second.display()))
            }
            Action::Apply { .. } => apply(&base, &read(second, MAX_DELTA, out)?, common.compact)
                .with_context(|| format!("cannot apply {}", second.display())),
        };
        output::save(&common.output, &result?, out)
    }
}

fn diff(base: &[u8], new: &[u8], is_compact: bool) -> Result<Vec<u8>> {
    let mut delta = Vec::new();
    if is_compact {
        compact::encode(base, new, &mut delta);
    } else {
        delta_rle::encode(base, new, &mut delta).map_err(|error| match error {
            EncodeError::LengthMismatch { .. } => anyhow!("{error}, unless you use --compact"),
            _ => error.into(),
        })?;
    }
    Ok(delta)
}

fn apply(base: &[u8], delta: &[u8], is_compact: bool) -> Result<Vec<u8>> {
    let decode = |is_compact| {
        let mut new = Vec::new();
        if is_compact {
            compact::decode(base, delta, DEFAULT_MAX_SNAPSHOT, &mut new).map(|()| new)
        } else {
            delta_rle::decode(base, delta, &mut new).map(|()| new)
        }
    };
    decode(is_compact).map_err(|error| match decode(!is_compact) {
        Ok(_) if is_compact => anyhow!("{error}; it does apply without --compact"),
        Ok(_) => anyhow!("{error}; it does apply with --compact"),
        Err(_) => anyhow!("{error}; check that it is whole, and was made against this baseline"),
    })
}

fn read(path: &Path, limit: usize, out: &Output) -> Result<Vec<u8>> {
    let mut input = Input::open(path, out)?;
    let mut bytes = Vec::new();
    (input.by_ref().take(limit as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", input.name()))?;
    ensure!(bytes.len() <= limit, "{} is over the limit of {} MiB", input.name(), limit >> 20);
    Ok(bytes)
}
