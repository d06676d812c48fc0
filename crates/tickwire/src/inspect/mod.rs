//! `inspect`: the messages in a capture, as text, JSON, summaries, a diagram or a chart.

mod dissector;
mod frames;
mod lines;
mod mermaid;
mod plot;
mod selection;
mod summary;
mod unread;
mod view;

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub(crate) use dissector::Dissector;
pub(crate) use selection::Selection;
pub(crate) use summary::Summary;
use view::View;

use crate::input::Input;
use crate::output::{self, Output};

/// Show the game messages in a capture
#[derive(clap::Args)]
#[command(after_help = "\
Without --port or --protocol, TCP 8090 is bnet and UDP 8080 is R-Type.

Example:
  tickwire inspect game.pcap --port 48103 --summary
  tcpdump -i any -U -w - udp port 8080 | tickwire inspect")]
pub(crate) struct Args {
    /// A pcap or pcapng file, or - for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    #[command(flatten)]
    selection: Selection,
    /// Read one direction of a framed byte stream instead of a capture
    #[arg(long, conflicts_with = "plot")]
    raw: bool,
    /// For each connection, show what the client makes of it: login, round trips, entities, ending
    #[arg(long)]
    summary: bool,
    /// Print a line of JSON for each message, or with --summary for each connection
    #[arg(long)]
    json: bool,
    /// Print a Mermaid sequence diagram, with runs of like messages folded
    #[arg(long, conflicts_with_all = ["summary", "json"])]
    mermaid: bool,
    /// Draw bytes a second over time, by message type
    #[arg(long, value_name = "OUT.svg")]
    plot: Option<PathBuf>,
    /// Do not mask tokens and passwords. JSON is never masked
    #[arg(long)]
    show_secrets: bool,
}

impl Args {
    pub(crate) fn run(self, out: &Output) -> Result<()> {
        self.selection.check(self.raw)?;
        output::check_apart(("--plot", self.plot.as_deref()), &[Some(&self.file)])?;
        return_large_buffers();
        let mut dissector = Dissector::new(self.selection, out)?;
        if self.summary {
            dissector.on_summary(move |summary: Summary| {
                let printed = if self.json {
                    out.json_line(&summary.into_value())
                } else {
                    summary.print(out)
                };
                Ok(printed?)
            });
        }
        let printed: Option<Box<dyn View>> = match () {
            () if self.summary => None,
            () if self.json => Some(Box::new(lines::JsonLines(out))),
            () if self.mermaid => Some(Box::new(mermaid::Diagram::new(out, self.show_secrets))),
            () if self.plot.is_some() => None,
            () => Some(Box::new(lines::TextLines::new(out, self.show_secrets))),
        };
        if self.plot.as_ref().is_some_and(|path| path != Path::new("-")) {
            out.outlive_reader();
        }
        let plotted = self.plot.map(|path| Box::new(plot::Plot::new(path, out)) as Box<dyn View>);
        printed.into_iter().chain(plotted).for_each(|view| dissector.add_view(view));

        let input = Input::open(&self.file, out)?;
        let name = input.name().to_owned();
        if self.raw { dissector.read_stream(input) } else { dissector.read_capture(input) }
            .with_context(|| name)
    }
}

/// Draws a recording, as `--plot` does.
pub(crate) fn plot(recording: impl Read, path: &Path, out: &Output) -> Result<()> {
    let mut dissector = Dissector::new(Selection::default(), out)?;
    dissector.add_view(Box::new(plot::Plot::new(path.into(), out)));
    dissector.read_capture(recording)
}

/// Once glibc has freed one large buffer, it takes the next from its heap and keeps them there.
/// Frames of many megabytes would then cost half as much again as they hold.
fn return_large_buffers() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code, reason = "the allocator's settings have no safe wrapper")]
    // SAFETY: it takes two numbers, and no other thread is running.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
    }
}
