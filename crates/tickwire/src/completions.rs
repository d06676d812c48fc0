//! `completions`: the script with which a shell completes commands and flags.

use std::io::Write;

use anyhow::Result;
use clap::CommandFactory;

use crate::output::Output;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(tickwire completions bash)")]
pub(crate) struct Args {
    shell: clap_complete::Shell,
}

impl Args {
    pub(crate) fn run(self, mut out: &Output) -> Result<()> {
        // Into memory first, since the generator panics when a write fails.
        let mut script = Vec::new();
        clap_complete::generate(
            self.shell,
            &mut crate::Command::command(),
            "tickwire",
            &mut script,
        );
        Ok(out.write_all(&script)?)
    }
}
